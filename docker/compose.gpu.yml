# docker compose -f docker-compose.yml -f docker/compose.gpu.yml up
# It stands apart because a GPU reservation is fatal on a host without one.
services:
  retinaseg:
    build:
      args:
        TORCH: cu130
    image: retinaseg:0.5.0-cuda
    environment:
      RETINASEG_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
