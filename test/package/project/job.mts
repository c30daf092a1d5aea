import { watch } from 'tocsin/client';

const rows: string[] = await watch(async (): Promise<string[]> => [], { job: 'esm', count: (rows) => rows.length });
console.log(rows);

// @ts-expect-error: a count is a number
export const wrong = () => watch(() => 'rows', { count: (rows) => rows });
