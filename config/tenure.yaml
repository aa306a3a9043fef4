# The configuration of tenured. Every key is optional, and paths are relative to this file.
# Check it with `tenured --config FILE --check`, and apply it with `vmctl reload`.
# The settings page of the manual lists every key.

# On a Unix socket, root and the daemon's own user are operators. Everyone else needs a token, and so does TCP.
# Without `listen`, the daemon takes its user's own socket, which vmctl finds by itself.
listen: ["unix:/run/tenure/tenure.sock"]

# `listen` also takes HOST:PORT. Beyond loopback, that needs TLS.
# tls:
#   cert_file: tls/server.crt
#   key_file: tls/server.key

# HTTP for tenants' routes. A request reaches nothing until a tenant has its host and a route.
# http: ["http://0.0.0.0:8080", "https://0.0.0.0:8443"]
# http_tls: [{cert_file: tls/apps.crt, key_file: tls/apps.key}]

# Plain HTTP, for operators: /metrics and /healthz.
metrics: 127.0.0.1:9470

# Tenants, tokens, modules, routes, variables, buckets and durable instances are kept here.
# A fleet has `store: postgresql://USER@HOST/DATABASE` instead.
state_dir: /var/lib/tenure

# For every tenant that does not say otherwise.
defaults:
  memory: 256MiB
  timeout: 10s

# What is declared here belongs to this file. With no tenant declared, the tenant `default` exists.
# tenants:
#   acme:
#     memory: 1GiB
#     cpu: 0.5
#     gc: {pause_goal: 2ms}
#     token_file: acme.token
#     env_file: acme.env
#     modules: {rules: rules.wasm, site: {file: site.wasm, dirs: {/templates: templates}}}
#     hosts: [acme.example.com]
#     routes: {/: site}
#     allow_outbound: ["https://api.example.com"]
