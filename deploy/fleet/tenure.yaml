# The configuration of every daemon in the fleet. Paths are relative to this file, except the one in the URL.
store: postgresql://tenure@postgres/tenure?sslrootcert=/etc/tenure/database/ca.crt
store_password_file: database/password
operator_token_file: operator.token
listen:
  - 0.0.0.0:7070
  # For `kubectl exec POD -- vmctl ...`.
  - unix:/run/tenure/tenure.sock
tls:
  cert_file: tls/tls.crt
  key_file: tls/tls.key
http: ["https://0.0.0.0:8443"]
http_tls: [{cert_file: tls/tls.crt, key_file: tls/tls.key}]
# Where the proxy's pods are. Whoever can connect from there can claim any client's address.
trusted_proxies: [10.0.0.0/8]
metrics: 0.0.0.0:9470
drain_timeout: 30s
