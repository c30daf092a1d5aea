# A small sample, which `npx cdk synth` reads. In shadow mode incidents are recorded and nobody is told.
name: sample
mode: shadow
notify: [ops]

aws:
  watched_accounts: [] # the accounts of what you watch; deploying into one is refused

providers:
  prom: { type: prometheus, url: "https://prom.example.com", bearer: { secret: prom-token } }

destinations:
  ops: { type: webhook, url: { secret: ops-url } }

rules:
  delivery-failures:
    kind: failures
    version: 1
    provider: prom
    window: 5m
    by: [region]
    counts: final-outcomes
    attempted: sum by (region) (increase(deliveries_total[$window]))
    failed: sum by (region) (increase(deliveries_total{outcome="failed"}[$window]))
    absent_failures: zero
    min_attempts: 20
    min_failures: 3

jobs:
  catalog-import:
    schedule: 0 2 * * *
    timezone: Europe/Berlin
    grace: 10m
    max_runtime: 1h
    min_results: 1
