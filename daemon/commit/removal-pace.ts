/** A reader that has work to do for each removed series, such as remote write. */
export interface RemovalFollower {
  /** Whether another series may expire in a sweep that has found `count`. After a no, it asks for the next sweep. */
  hasRoomAfter(count: number): boolean;
  /** Resolves when it has dealt with all removals so far. */
  caughtUp(): Promise<void>;
}

/** Lets a follower slow down expiry and deletion. Without one, series are removed as fast as possible. */
export class RemovalPace {
  follower: RemovalFollower | undefined;
}
