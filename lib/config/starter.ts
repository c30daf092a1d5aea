/** The files of a new project. */

export const STARTER_CONFIG = `# yaml-language-server: $schema=./tocsin.schema.json

name: prod # Names the stack and the SSM path.

# In shadow mode Tocsin records incidents and notifies nobody. Change this to live once you trust what it records.
mode: shadow

notify: [ops] # Who is told, unless a rule or job says otherwise.

aws:
  # The accounts that you watch, like ["111122223333"]. Tocsin refuses to deploy into them, so that it outlives them.
  watched_accounts: []

providers:
  prom:
    type: prometheus
    url: http://localhost:9090
    # bearer: { secret: prom-token }

destinations:
  ops:
    type: webhook
    # Locally this reads TOCSIN_SECRET_OPS_URL. On AWS, store it with "tocsin secret set ops-url --aws".
    url: { secret: ops-url }

rules:
  request-failures:
    kind: failures
    provider: prom
    window: 5m
    counts: final-outcomes # Or attempts, if each retry is counted.
    attempted: sum(increase(http_requests_total[$window]))
    failed: sum(increase(http_requests_total{code=~"5.."}[$window]))
    absent_failures: zero # Requests with no 5xx series mean that none failed.
    min_attempts: 20
    min_ratio: 0.05

jobs:
  nightly-backup: # "tocsin url nightly-backup" prints where it checks in.
    schedule: 0 2 * * *
    timezone: UTC
    grace: 15m
`;

export const starterFixture = (
  configFile: string,
): string => `# "tocsin test" plays this timeline, and so does every deploy.
config: ${JSON.stringify(`../${configFile}`)}
start: 2027-03-01T10:02:00Z
until: 2027-03-01T10:22:00Z
timeline:
  - { at: 2027-03-01T10:00:00Z, rule: request-failures, attempted: 200, failed: 0 }
  - { at: 2027-03-01T10:05:00Z, rule: request-failures, attempted: 200, failed: 1 }
  - { at: 2027-03-01T10:10:00Z, rule: request-failures, attempted: 200, failed: 30 }
  - { at: 2027-03-01T10:15:00Z, rule: request-failures, attempted: 200, failed: 45 }
  - { at: 2027-03-01T10:20:00Z, rule: request-failures, attempted: 200, failed: 0 }
expect: # Two bad windows make one incident.
  - { at: 2027-03-01T10:11:00Z, type: opened, rule: request-failures, reason: breach }
  - { at: 2027-03-01T10:21:00Z, type: resolved, rule: request-failures, resolution: recovered }
`;

export const STARTER_GITIGNORE = `.tocsin/
cdk.out/
node_modules/
`;
