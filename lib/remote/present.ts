import type { Contents, Described } from '../api/described.ts';
import type { Status } from '../api/status.ts';
import type { MuteView } from '../api/views.ts';
import type { Mute } from '../domain/mute.ts';
import type { Story } from '../store/incidents.ts';
import { type Api, readDecisions, readDeployed } from './reads.ts';

/** A deployment as it stands. */
export interface Present {
  deployed: Described & Contents;
  /** Its open incidents, candidates' included. */
  open: Story[];
  mutes: Mute[];
  paused: boolean;
  /** How many messages wait for each destination. */
  waiting: Record<string, number>;
}

export async function readPresent(api: Api): Promise<Present> {
  const deployed = await readDeployed(api);
  const [stories, { paused, mutes, destinations }] = await Promise.all([
    readDecisions(api, ['open', 'candidate'], deployed.now),
    api.call<Status>('GET', '/status', { limit: 1 }),
  ]);
  const waiting = Object.fromEntries(destinations.map((each) => [each.name, each.waiting]));
  return { deployed, open: stories.filter(({ state }) => state === 'open'), mutes: mutes.map(muteOf), paused, waiting };
}

function muteOf({ rules, jobs, labels, from, until, ...mute }: MuteView): Mute {
  const match = { rules: rules ?? undefined, jobs: jobs ?? undefined, labels };
  return { ...mute, match, from: Date.parse(from), until: Date.parse(until) };
}
