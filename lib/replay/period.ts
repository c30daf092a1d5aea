/** A stretch of time, in epoch milliseconds. */
export interface Period {
  from: number;
  to: number;
}
