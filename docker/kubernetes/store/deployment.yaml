apiVersion: apps/v1
kind: Deployment
metadata:
  name: retinaseg
spec:
  template:
    spec:
      containers:
        - name: retinaseg
          env:
            - {name: RETINASEG_STORE, value: /store}
          volumeMounts:
            - {name: store, mountPath: /store, readOnly: true}
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: retinaseg-store, readOnly: true}
