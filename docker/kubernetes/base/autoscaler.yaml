apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: retinaseg
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: retinaseg}
  minReplicas: 1
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
