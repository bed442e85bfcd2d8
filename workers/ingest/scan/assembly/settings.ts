/** What holds for more than one line. */
@unmanaged
class ScanSettings {
  /** `Style`s. */
  styles: u32;
  /** The number of the batch whose sink wants to know the ignored keys of events, or 0. */
  keysBatch: u32;
  /** Whether the line is cut in order to learn those keys. */
  learnsKeys: bool;
  onlyCountsRefusals: bool;
  /** Whether a key was learned whose label is dropped, and whether that of `|c:` is one. */
  hasDroppedKeys: bool;
  dropsContainer: bool;
  /** Where the group's next key goes. */
  keyAt: usize;
  /** See `triesUsual`. */
  usualCredit: i32;
  groups: u32;
}

export const settings = changetype<ScanSettings>(memory.data(offsetof<ScanSettings>(), 4));
