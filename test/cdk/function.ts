import { join } from 'node:path';

/** Stands in for Lambda's runtime: loads the handler in the working folder, and invokes it for each message. */

const [file, name] = process.argv[2].split('.');
const realNow = Date.now;
let skew = 0;
Date.now = () => realNow() + skew;
const loading = import(join(process.cwd(), `${file}.mjs`));

process.on('disconnect', () => process.exit());
process.on('message', async ({ id, event, context, timeout, ahead }) => {
  skew = ahead;
  const deadline = realNow() + timeout;
  const full = { awsRequestId: id, getRemainingTimeInMillis: () => deadline - realNow() };
  const answer = await loading
    .then((module) => module[name](event, { full, empty: {} }[context]))
    .then(
      (result) => ({ result }),
      (error) => ({ error: error.message }),
    );
  // The answer follows the log down one pipe, so that whoever has the answer has the log.
  process.stdout.write(`${JSON.stringify({ answers: id, ...answer })}\n`);
});
