import { posix } from 'node:path';
import { nameFrom } from './names.ts';

/** Cron ends the command at the first `%` that no backslash escapes, and feeds it the rest. */
export function splitInput(text: string): { command: string; input: string } {
  const end = [...text.matchAll(/\\.|%/g)].find(([token]) => token === '%')?.index ?? text.length;
  return { command: text.slice(0, end), input: text.slice(end) };
}

const PLAIN_WORDS = /^[\w./][\w./-]*(?:[ \t][\w@+=:,./ \t-]*)?$/;
const SHELL_ONLY = /^(\.|cd|command|eval|exec|exit|export|set|source|time|ulimit|umask)(\s|$)/;

/** Anything that the shell interprets goes to a shell inside `tocsin exec`, so that the whole line is what is timed. */
export function wrapCommand(job: string, command: string, shell: string): string {
  const plain = PLAIN_WORDS.test(command) && !SHELL_ONLY.test(command);
  // Quoting with a backslash would change what cron makes of the backslashes that are already there.
  const quoted = `'${command.replaceAll("'", `'"'"'`)}'`;
  return `tocsin exec ${job} -- ${plain ? command : `${shell} -c ${quoted}`}`;
}

/** The job that a command already checks in for. */
export function wrappedJob(command: string): string | undefined {
  return /^(?:\S*\/)?tocsin\s+exec\s+(\w[\w.-]*)\s/.exec(command)?.[1];
}

/** Steps that prepare or guard the work. */
const PRELUDE = /^(\.|\[\[?|:|cd|command|echo|export|if|fi|else|set|sleep|source|test|true|umask|ulimit)$/;
/** Programs that run another, which names the job better. */
const RUNNER =
  /^((ba|da|z)?sh|bundle|chronic|cronic|env|exec|flock|ionice|nice|node|nohup|npx|perl|php[\d.]*|python[\d.]*|ruby|run-parts|sudo|then|time|timeout)$/;
/** Programs whose first argument is a task's name. Any other argument could be a password, so none names a job. */
const TASK_RUNNER = /^(apt(-get)?|artisan|borg|certbot|console|docker|git|make|manage|rails|rake|rclone|restic|wp)$/;
const SCRIPT_ENDING = /\.(sh|bash|py|rb|pl|php|[cm]?js|ts)$/;

const QUOTED = /"(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`|\$\([^()]*\)|\$\{[^{}]*\}|\\./g;
/** Redirections and comments. */
const ASIDE = /[<>]&?\s*\S+|\s#.*/g;

/** A quoted path may be the program. Other quoted text is data, and must not be split into words. */
function unquote(text: string): string {
  return /^["'][\w$.~]*\/[\w./-]+["']$/.test(text) ? text.slice(1, -1) : '';
}

/** A name from the program that does the work: `cd /srv && nice python3 bin/report.py --all` is `report`. */
export function nameCommand(command: string): string {
  for (const step of command
    .replace(QUOTED, unquote)
    .replace(ASIDE, ' ')
    .split(/[;&|]+/)) {
    const name = nameStep(step.split(/[\s(){}!]+/).filter(Boolean));
    if (name) return name.toLowerCase();
  }
  return 'job';
}

function nameStep(words: string[]): string | undefined {
  let runner: string | undefined;
  let skipNext = false;
  for (const [index, word] of words.entries()) {
    const program = posix.basename(word).replace(SCRIPT_ENDING, '');
    if (/^(-|\d+[smhd]?$|\w+=)/.test(word)) {
      skipNext ||= runner === 'sudo' && word === '-u';
    } else if (skipNext) {
      skipNext = false;
    } else if (PRELUDE.test(program)) {
      return undefined;
    } else if (RUNNER.test(program)) {
      runner = program;
      skipNext = program === 'flock';
    } else {
      const task = words[index + 1] ?? '';
      return nameFrom(program, TASK_RUNNER.test(program) && /^[a-z][a-z_:-]*$/.test(task) ? task : '');
    }
  }
  return runner && nameFrom(runner);
}
