apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, autoscaler.yaml]
labels:
  - pairs: {app.kubernetes.io/name: retinaseg}
    includeSelectors: true
images:
  - {name: retinaseg, newTag: 0.5.0-cpu}
