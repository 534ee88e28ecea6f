# Serves your own checkpoints from the PersistentVolumeClaim retinaseg-store. For GPUs, name ../gpu in place of ../base.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - path: deployment.yaml
