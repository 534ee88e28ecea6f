apiVersion: v1
kind: Service
metadata:
  name: retinaseg
spec:
  ports:
    - {name: http, port: 8000, targetPort: http}
