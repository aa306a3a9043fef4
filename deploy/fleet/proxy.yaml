# nginx in front of the daemons. Clients connect to the service `tenure`, with TLS: on port 7443 for gRPC, and 443
# for HTTP.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tenure-proxy
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: tenure-proxy}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tenure-proxy}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nginx
          # The image stops on SIGQUIT, which lets running calls finish.
          image: nginx:1.28
          command: [sh, /etc/tenure/proxy.sh, tenure-pods, /etc/tenure/nginx.conf]
          ports:
            - {name: grpc, containerPort: 7443}
            - {name: https, containerPort: 8443}
          resources:
            requests: {cpu: 500m, memory: 128Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 2
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/tenure, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: tenure-proxy}
              - secret:
                  name: tenure-tls
                  items:
                    - {key: tls.crt, path: tls/tls.crt}
                    - {key: tls.key, path: tls/tls.key}
                    - {key: ca.crt, path: tls/ca.crt}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: tenure
spec:
  selector: {app.kubernetes.io/name: tenure-proxy}
  ports: [{name: grpc, port: 7443}, {name: https, port: 443, targetPort: https}]
