import pMap from 'p-map';
import type { Feed } from '../domain/config.ts';
import {
  GROUP_SLOT,
  type Group,
  type GroupState,
  isPassedOver,
  observeGroup,
  type PollSetting,
} from '../domain/feed.ts';
import { groupBy } from '../domain/group.ts';
import { digest } from '../domain/hash.ts';
import type { Observation, WatchRef } from '../domain/incident.ts';
import { floorTo, HOUR, SECOND } from '../domain/time.ts';
import type { Watch } from '../domain/watch.ts';
import type { Decision } from '../ledger/update.ts';
import { readFeedPage } from './feed-page.ts';
import type { Holdings } from './holdings.ts';
import type { Tick } from './tick.ts';

const MOST_PAGES = 10_000;
const REMEMBERED = 100_000;

/** One reading of a feed from its first page to its last, which may take several ticks. */
interface Pass {
  began: number;
  /** Absent when it reads everything. */
  since?: number;
  cursor?: string;
  pages: number;
  error?: string;
}

interface PollState {
  /** When the last poll began, and until when it has the feed to itself. */
  askedAt?: number;
  leaseUntil?: number;
  /** When the last pass that reached the end began, and the last that read everything. */
  readAt?: number;
  reconciledAt?: number;
  /** A pass that met a group which it could not read is made again from the same time. */
  since?: number;
  pass?: Pass;
  failures?: number;
}

/** Polls feeds, and keeps an incident for each group that they report. */
export class FeedPoller {
  /** What each group last said, so that a feed which lists everything each time costs no reads while it is quiet. */
  private readonly recorded = new Map<string, string>();

  async poll(tick: Tick, feed: Feed, holdings: Holdings): Promise<void> {
    const { clock, secrets } = tick.runtime;
    const ref: WatchRef = { owner: { kind: 'feed', key: feed.key }, id: 'poll' };
    const lease = (): number => clock.now() + tick.timeout + 5 * SECOND;
    let ours = false;
    let stored = await tick.ledger.update<PollState>(
      ref,
      (watch) => {
        const state = watch?.state ?? {};
        const due = state.pass || floorTo(tick.now, feed.every) > (state.askedAt ?? 0);
        ours = Boolean(due) && (state.leaseUntil ?? 0) <= clock.now() && tick.mayCall();
        const pass = state.pass ?? newPass(feed, state, tick.now);
        return ours ? { state: { ...state, askedAt: tick.now, leaseUntil: lease(), pass } } : undefined;
      },
      holdings.get(ref) ?? null,
    );

    while (ours && stored?.value.state.pass) {
      const held = stored.value;
      const { pass, readAt } = held.state as PollState & { pass: Pass };
      const page = await readFeedPage(feed, secrets, pass, tick.timeout);
      const horizon = tick.now - tick.runtime.config.retention / 2;
      await this.record(tick, { feed, now: tick.now, first: readAt === undefined, horizon }, page.groups);

      const endless = page.next !== undefined && (page.next === pass.cursor || pass.pages >= MOST_PAGES);
      const error = endless ? 'its pages never end' : (page.error ?? pass.error);
      const goesOn = page.next !== undefined && !endless;
      ours = goesOn && tick.mayCall();
      const onward = { ...pass, cursor: page.next, pages: pass.pages + 1, error };
      const decision = goesOn
        ? { state: { ...held.state, leaseUntil: ours ? lease() : 0, pass: onward } }
        : conclude(feed, held, pass, error, !page.error || page.groups.length > 0, tick.now);
      // If the lease has run out and another poll has taken over, the rest is that one's.
      const isHeld = (watch: Watch<PollState> | undefined): boolean =>
        watch?.state.leaseUntil === held.state.leaseUntil;
      stored = await tick.ledger.update<PollState>(ref, (watch) => (isHeld(watch) ? decision : undefined), stored);
      ours &&= stored?.value.state.pass?.cursor === page.next;
    }
    holdings.keep(stored);
  }

  private async record(tick: Tick, setting: PollSetting, all: Group[]): Promise<void> {
    const { key } = setting.feed;
    const sayingOf = ({ version, last_seen, resolved_at }: Group): string => `${version} ${last_seen} ${resolved_at}`;
    const news = all.filter(
      (group) => !isPassedOver(group) && this.recorded.get(`${key} ${group.id}`) !== sayingOf(group),
    );
    const groups = [...groupBy(news, ({ id }) => id)];
    const refOf = (id: string): WatchRef => ({ owner: { kind: 'feed', key }, id: `group:${digest(id, 20)}` });
    const watches = await tick.runtime.store.watches.getMany<GroupState>(groups.map(([id]) => refOf(id)));
    if (this.recorded.size > REMEMBERED) this.recorded.clear();

    const recordOne = async ([id, versions]: [string, Group[]], index: number): Promise<void> => {
      let stored = watches[index];
      if (stored instanceof Error) return tick.report(stored);
      for (const group of versions.sort((a, b) => a.version - b.version)) {
        const decide = (watch: Watch<GroupState> | undefined): Decision<GroupState> | undefined =>
          observeGroup(setting, group, watch?.state ?? {}, watch?.open[GROUP_SLOT]?.lastSeen);
        stored = await tick.ledger.update<GroupState>(refOf(id), decide, stored ?? null);
        this.recorded.set(`${key} ${id}`, sayingOf(group));
      }
    };
    await pMap(groups, recordOne, { concurrency: 128 });
  }
}

function newPass(feed: Feed, { since, reconciledAt = 0 }: PollState, now: number): Pass {
  const full = since === undefined || reconciledAt + HOUR <= now;
  return { began: now, since: full ? undefined : since - feed.overlap, pages: 0 };
}

/** `reached` says that the last page was read, even if some group on the way could not be. */
function conclude(
  feed: Feed,
  { state }: Watch<PollState>,
  pass: Pass,
  error: string | undefined,
  reached: boolean,
  now: number,
): Decision<PollState> {
  const { began } = pass;
  const ended = { ...state, leaseUntil: 0, pass: undefined, readAt: reached ? began : state.readAt };
  const common = { slot: 'health', at: now, dueAt: now };
  if (error === undefined) {
    const seen: Observation = {
      ...common,
      resolution: 'recovered',
      evidence: {},
      summary: `The feed ${feed.name} can be read again`,
    };
    const reconciledAt = pass.since === undefined ? began : state.reconciledAt;
    return { state: { ...ended, since: began, reconciledAt, failures: 0 }, observations: [seen] };
  }
  const failures = (state.failures ?? 0) + 1;
  const summary = `The feed ${feed.name} cannot be read: ${error}`;
  const seen: Observation = {
    ...common,
    reason: 'provider_down',
    severity: 'critical',
    episode: now,
    evidence: { error },
    summary,
  };
  return { state: { ...ended, failures }, observations: failures >= feed.errorAfter ? [seen] : [] };
}
