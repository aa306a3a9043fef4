-- A database as release 0.1.0 writes it, with every setting and every kind of tenant and token. Never change it.
PRAGMA journal_mode = WAL;
CREATE TABLE tenants (name TEXT PRIMARY KEY, origin INTEGER NOT NULL CHECK (origin BETWEEN 0 AND 2),
  suspended INTEGER NOT NULL DEFAULT 0, settings TEXT NOT NULL DEFAULT '');
CREATE TABLE tokens (hash TEXT PRIMARY KEY, tenant TEXT REFERENCES tenants ON DELETE CASCADE,
  role INTEGER NOT NULL CHECK (role BETWEEN 0 AND 2), note TEXT NOT NULL, created_unix_ms INTEGER NOT NULL);
CREATE TABLE modules (tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE, name TEXT NOT NULL,
  digest TEXT NOT NULL, created_unix_ms INTEGER NOT NULL, source BLOB NOT NULL, PRIMARY KEY (tenant, name));
PRAGMA user_version = 1;

INSERT INTO tenants VALUES ('gone', 1, 0, ''), ('rogue', 0, 1, ''), ('default', 2, 0, 'threads=3
'), ('acme', 0, 0, 'memory=64MiB
timeout=none
cpu=1.5
threads=4
queue=0
stack=512KiB
idle_timeout=90s
max_message=1025
max_output=2MiB
max_module_size=1MiB
max_modules=7
max_storage=2GiB
max_instances=9
plugins=
gc.pause_goal=1500us
gc.count_barriers=true
gc.verify=true
gc.stress=true
jit.tier=optimized
jit.threshold=50
jit.idle_discard=1d
jit.disable=
jit.dump=nothing
jit.perf_map=false
');

-- The hashes of operator-token, all-tenants-token, tenant-token and calls-token.
INSERT INTO tokens VALUES
  ('0850123315d21ab90f4f7236408a52ef6dbd6a02a6550e5c10dc73f4d993680e', NULL, 2, 'on call', 1000),
  ('959108863f1c46f9a664ff94c9c802de00b3f5aa456a7099094a0a2d3ecd327c', NULL, 0, 'back end', 2000),
  ('4f2571e0f820b886744ba8c1a90a7825b1044f5c506536ac8a011d7407b3f3eb', 'acme', 1, 'déploiement', 3000),
  ('4b2efe6081b14f0377f129a1be2c20c1d5007c12e1173256889c1d6a56dcc120', 'acme', 0, '', 4000);

INSERT INTO modules VALUES ('acme', 'm', '2fe190d7428bae4dea8781eb12a39b4cd1248a7b9e82c2b38cb71c51a7d1250b', 5000,
  CAST('(module (func (export "get") (result i32) (i32.const 7)))' AS BLOB));
