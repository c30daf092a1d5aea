import client = require('tocsin/client');

client.watch((): string[] => [], { job: 'cjs', count: (rows) => rows.length }).then(console.log);

// @ts-expect-error: a count is a number
export const wrong = () => client.watch(() => 'rows', { count: (rows) => rows });
