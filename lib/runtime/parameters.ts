/** The few values that live outside the table: in SSM on AWS, and as files in the data folder locally. */

export interface Parameter {
  value: string;
  changedAt?: number;
}

export interface Parameters {
  /** How long a value may be reused by someone who wants the latest, so as to stay within the service's rate. */
  readonly freshFor: number;
  /** How long it may be reused by anyone else. */
  readonly keptFor: number;
  /** Undefined if it is absent. Throws if it cannot be read. */
  get(name: string): Promise<Parameter | undefined>;
  /** Leaves a value that is already there, unless told to `overwrite`. */
  put(name: string, value: string, options: { secret: boolean; overwrite: boolean }): Promise<void>;
}

/** For a runtime that keeps nothing. */
export class MemoryParameters implements Parameters {
  readonly freshFor = 0;
  readonly keptFor = 0;
  private readonly values = new Map<string, Parameter>();
  private readonly now: () => number;

  constructor(now: () => number) {
    this.now = now;
  }

  async get(name: string): Promise<Parameter | undefined> {
    return this.values.get(name);
  }

  async put(name: string, value: string, { overwrite }: { overwrite: boolean }): Promise<void> {
    if (overwrite || !this.values.has(name)) this.values.set(name, { value, changedAt: this.now() });
  }
}
