apiVersion: apps/v1
kind: Deployment
metadata:
  name: retinaseg
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}  # a new pod can start only on the GPU that an old one frees
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: retinaseg
          env:
            - {name: RETINASEG_DEVICE, value: cuda}
          resources:
            requests: {cpu: "8", memory: 6Gi}  # decoding and encoding stay on the processor
            limits: {memory: 8Gi, nvidia.com/gpu: 1}
