import type { Command } from 'commander';

type Entry = [summary: string, load: () => Promise<{ define(command: Command): void }>];

export const COMMANDS: Record<string, Record<string, Entry>> = {
  'Set up': {
    init: ['start a project in shadow mode', () => import('./init.ts')],
    check: ['find every mistake in the configuration', () => import('./check.ts')],
    import: ['turn Prometheus rules, a crontab or Healthchecks into YAML', () => import('./import.ts')],
    doctor: ['try every secret, provider, query and destination', () => import('./doctor.ts')],
    secret: ['store a secret', () => import('./secret.ts')],
    keys: ['print or rotate the generated keys', () => import('./keys.ts')],
    url: ["print a job's own check-in URL", () => import('./url.ts')],
    cost: ['estimate the monthly bill', () => import('./cost.ts')],
  },
  Run: {
    demo: ['watch a sample service fail and recover', () => import('./demo.ts')],
    serve: ['run everything in this process', () => import('./serve.ts')],
    exec: ['run a command and check in for it', () => import('./exec.ts')],
  },
  'Change safely': {
    test: ['play fixtures through the rules and jobs', () => import('./test.ts')],
    backtest: ['see what a rule or job would have done', () => import('./backtest.ts')],
    compare: ['see where a candidate or another deployment disagrees', () => import('./compare.ts')],
    plan: ['say what deploying this file would do', () => import('./plan.ts')],
    next: ["preview a schedule's next runs", () => import('./next.ts')],
  },
  Operate: {
    status: ['the health of everything', () => import('./status.ts')],
    incidents: ['list incidents', () => import('./incidents.ts')],
    show: ["one incident's whole story", () => import('./show.ts')],
    runs: ["list a job's runs", () => import('./runs.ts')],
    outbox: ['list or retry undelivered messages', () => import('./outbox.ts')],
    open: ['sign in to the web pages', () => import('./open.ts')],
    ack: ['take an incident and stop its reminders', () => import('./ack.ts')],
    resolve: ['close an incident by hand', () => import('./resolve.ts')],
    mute: ['hold messages for a while, or list mutes', () => import('./mute.ts')],
    unmute: ['lift a mute', () => import('./unmute.ts')],
    pause: ['stop sending; evaluation goes on', () => import('./pause.ts')],
    resume: ['send again', () => import('./resume.ts')],
    'send-test': ['send a test message to a destination', () => import('./send-test.ts')],
    export: ['write the history as JSON Lines, or an incident as a fixture', () => import('./export.ts')],
  },
};
