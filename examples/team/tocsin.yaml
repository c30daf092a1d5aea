# Production: a notification service in three regions, 40 nightly imports and a few other jobs.
name: prod
mode: live
notify: [slack, pagerduty]

aws:
  watched_accounts: ["111122223333", "222233334444"] # production and staging
  account: "444455556666"
  region: eu-west-1
  alarm_email: oncall@example.com

providers:
  amp:
    type: prometheus
    url: https://aps-workspaces.us-east-1.amazonaws.com/workspaces/ws-11111111-2222-3333-4444-555555555555
    role_arn: arn:aws:iam::111122223333:role/tocsin-read
  cloudwatch: { type: cloudwatch, region: us-east-1, role_arn: "arn:aws:iam::111122223333:role/tocsin-read" }

destinations:
  slack: { type: slack, url: { secret: slack-url } }
  pagerduty: { type: pagerduty, routing_key: { secret: pagerduty-key }, min_severity: critical }

defaults:
  rules: { provider: amp, window: 5m, labels: { team: messaging } }
  jobs: { timezone: America/New_York, grace: 10m, labels: { team: data } }

calendars:
  holidays: [2027-01-01, 2027-05-31, 2027-07-05, 2027-09-06, 2027-11-25, 2027-12-24, 2027-12-31]

maintenance:
  weekly: { schedule: 0 1 * * SUN, timezone: America/New_York, length: 3h }

rules:
  delivery-failures:
    kind: failures
    by: [region, channel]
    counts: final-outcomes
    attempted: sum by (region, channel) (increase(deliveries_total[$window]))
    failed: sum by (region, channel) (increase(deliveries_total{outcome="failed"}[$window]))
    absent_failures: zero
    min_attempts: 20
    min_ratio: 0.05
    critical: { min_ratio: 0.25 }
    runbook: https://wiki.example.com/runbooks/deliveries

  slow-deliveries:
    kind: threshold
    by: [region]
    expect: [{ region: us-east-1 }, { region: eu-west-1 }, { region: ap-southeast-2 }]
    query: histogram_quantile(0.95, sum by (region, le) (rate(delivery_seconds_bucket[$window])))
    above: 2.5
    clear_at: 2
    fire_after: 2
    within: 3

  dead-letters:
    kind: threshold
    provider: cloudwatch
    query:
      namespace: AWS/SQS
      metric: ApproximateNumberOfMessagesVisible
      dimensions: { QueueName: deliveries-dlq }
      stat: Maximum
    above: 0
    critical: { above: 100 }
    no_data: healthy # SQS stops reporting on a queue that is idle.

  lambda-errors:
    kind: failures
    provider: cloudwatch
    counts: attempts
    attempted: { namespace: AWS/Lambda, metric: Invocations, dimensions: { FunctionName: deliver }, stat: Sum }
    failed: { namespace: AWS/Lambda, metric: Errors, dimensions: { FunctionName: deliver }, stat: Sum }
    absent_failures: zero
    min_failures: 5

jobs:
  import: # One job for each customer, every night: import-alder, import-ash, ...
    schedule: 0 2 * * *
    except: [holidays]
    max_runtime: 1h
    min_results: 1
    critical: { fire_after: 2 }
    tenants: [alder, ash, aspen, beech, birch, cedar, cherry, cypress, elder, elm, fir, ginkgo, hazel, holly, juniper,
      larch, laurel, lime, linden, maple, myrtle, oak, olive, palm, pear, pine, plum, poplar, rowan, spruce]

  weekday-import: # The customers who send data on business days only.
    schedule: 0 2 * * MON-FRI
    except: [holidays]
    max_runtime: 1h
    min_results: 1
    critical: { fire_after: 2 }
    tenants: { acacia: {}, balsa: {}, cacao: {}, ebony: {}, fig: {}, mango: {}, teak: {}, walnut: {}, willow: {},
      yew: { max_runtime: 3h } }

  # Kubernetes CronJobs
  prune-receipts: { schedule: 30 4 * * *, timezone: UTC, max_runtime: 20m }
  refresh-templates: { schedule: 0 12 * * *, timezone: UTC, fire_after: 2 }

  # GitHub Actions starts a schedule some 20 minutes late.
  dependency-audit: { schedule: 0 14 * * MON, timezone: UTC, grace: 45m }
