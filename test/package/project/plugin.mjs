import { appendFile, readFile } from 'node:fs/promises';

/** A provider that reads a number from a file, and a channel that writes to one. @type {import('tocsin').Plugin} */
export default ({ z }) => ({
  providers: [
    {
      type: 'dial',
      schema: z.strictObject({ file: z.string() }),
      settle: 0,
      concurrency: 1,
      connect: ({ file }) => ({
        async read({ first, last, step }) {
          const values = Array((last - first) / step + 1).fill(Number(await readFile(file, 'utf8')));
          return { series: [{ labels: {}, values }] };
        },
        explain: () => ({}),
      }),
    },
  ],
  channels: [
    {
      type: 'journal',
      schema: z.strictObject({ file: z.string() }),
      async send({ type, data: { incident } }, { file }) {
        await appendFile(file, `${type} ${incident.rule ?? incident.job} ${incident.reason}\n`);
        return { result: 'delivered' };
      },
    },
  ],
});
