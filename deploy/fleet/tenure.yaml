# The configuration of every daemon in the fleet. Paths are relative to this file.
declared_only: true
listen:
  - 0.0.0.0:7070
  # For `kubectl exec POD -- vmctl ...`.
  - unix:/run/tenure/tenure.sock
metrics: 0.0.0.0:9470
tls:
  cert_file: tls/tls.crt
  key_file: tls/tls.key
drain_timeout: 30s

tenants:
  acme:
    token_file: acme.token
    modules: {cache: /srv/tenure/cache.wat}
