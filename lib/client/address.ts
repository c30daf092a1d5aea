/** The check-in URL for a job's name or URL, or for `TOCSIN_PING_URL` if no job is given. */
export function addressOf(job: string | undefined): string | undefined {
  const { TOCSIN_URL, TOCSIN_PING_KEY, TOCSIN_PING_URL } = process.env;
  // A name never falls back on TOCSIN_PING_URL: that may be another job's, whose failure this run would then clear.
  if (!job) return TOCSIN_PING_URL || undefined;
  if (job.includes('/')) return job;
  return TOCSIN_URL && TOCSIN_PING_KEY ? namedAddress(TOCSIN_URL, TOCSIN_PING_KEY, job) : undefined;
}

export function namedAddress(base: string, pingKey: string, job: string): string {
  return `${base.trim().replace(/\/+$/, '')}/ping/${encodeURIComponent(pingKey.trim())}/${encodeURIComponent(job)}`;
}
