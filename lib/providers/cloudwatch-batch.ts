import { setTimeout } from 'node:timers/promises';
import type { MessageData, MetricDataResult } from '@aws-sdk/client-cloudwatch';
import { SECOND } from '../domain/time.ts';
import { type GetMetricData, RejectedQuery } from './cloudwatch-client.ts';
import type { Plan } from './cloudwatch-query.ts';
import { ProviderError } from './provider.ts';
import { Readers } from './waiting.ts';

const ENTRIES_PER_CALL = 500;
/** Past this, CloudWatch pages a metric, but cuts an expression short. */
const POINTS_PER_CALL = 100_800;
const MOST_PAGES = 100;
/** Half of the account's quota in a region, which dashboards and other pollers share. */
const CALLS_PER_SECOND = 25;
const INSIGHTS_CALLS_PER_SECOND = 5;
/** How long a batch stays open for other reads, in milliseconds. */
const GATHERING = 10;

/** Whole periods, from `start` up to `end`. In milliseconds. */
export interface Range {
  start: number;
  end: number;
  period: number;
}

/** One query's results from every page, and what CloudWatch said of the call as a whole. */
export interface Answer {
  results: MetricDataResult[];
  messages: MessageData[];
}

type Outcome = Answer | ProviderError;

interface Batch {
  plans: Plan[];
  entries: number;
  points: number;
  readers: Readers;
  outcomes: Promise<Outcome[]>;
}

/** Spaces calls evenly. A caller that has given up takes no turn, so a backlog cannot outlive its tick. */
function pace(perSecond: number): (signal: AbortSignal) => Promise<void> {
  let free: Promise<void> = Promise.resolve();
  return (signal) => {
    const turn = free;
    free = turn.then(() => (signal.aborted ? undefined : setTimeout(SECOND / perSecond)));
    return turn;
  };
}

/** Asks for one query. Those that ask for the same range at the same moment share a call. */
export function batching(call: GetMetricData): (plan: Plan, range: Range, signal: AbortSignal) => Promise<Answer> {
  const filling = new Map<string, Batch>();
  const anyTurn = pace(CALLS_PER_SECOND);
  const insightsTurn = pace(INSIGHTS_CALLS_PER_SECOND);

  async function fetchPages(plans: Plan[], range: Range, signal: AbortSignal): Promise<Answer[]> {
    const messages: MessageData[] = [];
    const answers = new Map(plans.map((_, index): [string, Answer] => [idOf(index), { results: [], messages }]));
    const input = {
      MetricDataQueries: plans.flatMap((plan, index) => plan.entries(idOf(index))),
      StartTime: new Date(range.start),
      EndTime: new Date(range.end),
      ScanBy: 'TimestampAscending',
    } as const;
    let NextToken: string | undefined;
    for (let pages = 0; pages < MOST_PAGES; pages++) {
      if (plans[0]?.kind === 'insights') await insightsTurn(signal);
      await anyTurn(signal);
      const page = await call({ ...input, NextToken }, signal);
      if (!page.MetricDataResults) throw new ProviderError('query', 'the reply holds no MetricDataResults');
      for (const result of page.MetricDataResults) answers.get(result.Id ?? '')?.results.push(result);
      messages.push(...(page.Messages ?? []));
      NextToken = page.NextToken;
      if (!NextToken) return [...answers.values()];
    }
    throw new ProviderError('partial', `the reply goes on past ${MOST_PAGES} pages`);
  }

  /** One bad query makes CloudWatch refuse the whole call, so a refused call is halved until that one is alone. */
  async function send(plans: Plan[], range: Range, signal: AbortSignal): Promise<Outcome[]> {
    try {
      return await fetchPages(plans, range, signal);
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      if (!(error instanceof RejectedQuery) || plans.length === 1) return plans.map(() => error);
      const middle = Math.ceil(plans.length / 2);
      const halves = [plans.slice(0, middle), plans.slice(middle)];
      return (await Promise.all(halves.map((half) => send(half, range, signal)))).flat();
    }
  }

  function open(key: string, range: Range): Batch {
    const plans: Plan[] = [];
    const readers = new Readers();
    const outcomes = setTimeout(GATHERING).then(() => {
      if (filling.get(key)?.plans === plans) filling.delete(key);
      return send(plans, range, readers.signal);
    });
    return { plans, entries: 0, points: 0, readers, outcomes };
  }

  return async (plan, range, signal) => {
    const key = `${range.start}/${range.end}`;
    const entries = plan.entries(idOf(0)).length;
    const points = (entries * (range.end - range.start)) / range.period;
    const fits = (batch: Batch): boolean =>
      !batch.readers.signal.aborted &&
      batch.entries + entries <= ENTRIES_PER_CALL &&
      batch.points + points <= POINTS_PER_CALL;

    const current = plan.alone ? undefined : filling.get(key);
    const batch = current && fits(current) ? current : open(key, range);
    if (!plan.alone) filling.set(key, batch);
    batch.entries += entries;
    batch.points += points;
    const place = batch.plans.push(plan) - 1;
    const outcome = (await batch.readers.wait(batch.outcomes, signal))[place] as Outcome;
    if (outcome instanceof ProviderError) throw outcome;
    return outcome;
  };
}

/** Unlike the `m1` or `q1` that people give their own metrics, which keep those ids in a call of their own. */
function idOf(index: number): string {
  return `tocsin${index}`;
}
