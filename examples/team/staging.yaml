extends: tocsin.yaml
name: staging
providers:
  amp:
    url: https://aps-workspaces.us-east-1.amazonaws.com/workspaces/ws-66666666-7777-8888-9999-000000000000
    role_arn: arn:aws:iam::222233334444:role/tocsin-read
  cloudwatch: { role_arn: "arn:aws:iam::222233334444:role/tocsin-read" }
notify: [slack] # Staging wakes nobody.
destinations: { pagerduty: null }
rules:
  slow-deliveries: { expect: [{ region: us-east-1 }] }
jobs:
  import: { tenants: [sample] }
  weekday-import: null
  dependency-audit: null
