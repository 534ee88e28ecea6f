# Build from the repository's root. TORCH is cpu, or a CUDA build such as cu130.
# TORCH_SOURCE is pip's options for finding PyTorch, such as --index-url with a mirror of your own.
ARG BASE=python:3.11.14-slim-bookworm

FROM ${BASE} AS build
ARG TORCH=cpu
ARG TORCH_VERSION=2.13.0
ARG TORCH_SOURCE="--index-url https://download.pytorch.org/whl/${TORCH}"
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/retinaseg/bin:$PATH
RUN python -m venv /opt/retinaseg
RUN pip install "torch==${TORCH_VERSION}" ${TORCH_SOURCE}
WORKDIR /source
COPY pyproject.toml README.md LICENSE LICENSE-WEIGHTS.md ./
COPY model_store model_store
COPY retinaseg retinaseg
COPY service service
COPY training training
RUN pip install ".[dicom,otel]"

FROM ${BASE}
RUN useradd --uid 10001 --create-home retinaseg
COPY --from=build /opt/retinaseg /opt/retinaseg
ENV PATH=/opt/retinaseg/bin:$PATH RETINASEG_HOST=0.0.0.0 RETINASEG_PORT=8000
# Google Kubernetes Engine mounts NVIDIA's driver here, and leaves it to the image to look for it.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 10001
WORKDIR /home/retinaseg
EXPOSE 8000
# With no proxies, or http_proxy would take the check off this container.
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python", "-c", \
    "import os, urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:%s/health/ready' % os.environ['RETINASEG_PORT'], timeout=4)"]
ENTRYPOINT ["retinaseg"]
CMD ["serve"]
