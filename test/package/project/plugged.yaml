name: plugged
mode: live
notify: [journal]
plugins: [plugin.mjs]
fixtures: []
providers:
  dial: { type: dial, file: dial.txt }
destinations:
  journal: { type: journal, file: journal.txt }
rules:
  pressure: { kind: threshold, provider: dial, window: 1s, above: 1 }
jobs:
  esm: { schedule: every 1d, min_results: 1 }
  cjs: { schedule: every 1d, min_results: 1 }
