import type * as z from 'zod';
import { listOf } from './words.ts';

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number, like 3 or 0.25',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of keys and values',
  record: 'a map of keys and values',
};

/** A schema's refusal in plain words. It never repeats the value: it may be a secret in the wrong place. */
export function explainIssue(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return `must be ${listOf(issue.values)}`;
    case 'too_small':
      if (issue.origin !== 'number') return issue.minimum === 1 ? 'must not be empty' : undefined;
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`;
    case 'too_big': {
      const unit = issue.origin === 'string' ? ' characters' : issue.origin === 'array' ? ' items' : '';
      return `must be ${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}${unit}`;
    }
    default:
      return undefined;
  }
}
