// What the host asks of a document, and what it hears back. `host/browser/element/protocol.rs` is the other half.
//
// WIT values arrive in serde's default shapes: `{ Case: payload }`, `'Case'`, and fields in snake case.

export interface Point {
  x: number;
  y: number;
}

export interface Rect extends Point {
  width: number;
  height: number;
}

export type TextMatch = { Substring: string } | { Exact: string } | { Pattern: { source: string; flags: string } };

export interface RoleQuery {
  role: string;
  name: TextMatch | null;
  description: TextMatch | null;
  checked: boolean | null;
  disabled: boolean | null;
  expanded: boolean | null;
  pressed: boolean | null;
  selected: boolean | null;
  level: number | null;
  include_hidden: boolean;
}

export type WireStep =
  | { Selector: string }
  | { Handle: number }
  | { Role: RoleQuery }
  | { Text: TextMatch }
  | { Label: TextMatch }
  | { Placeholder: TextMatch }
  | { AltText: TextMatch }
  | { Title: TextMatch }
  | { TestId: TextMatch }
  | { HasText: TextMatch }
  | { HasNotText: TextMatch }
  | { Has: number }
  | { HasNot: number }
  | { Both: number }
  | { Either: number }
  | { Inside: number }
  | { Visible: boolean }
  | { Nth: number }
  | 'EnterFrame';

export type ElementState =
  | 'Attached'
  | 'Detached'
  | 'Visible'
  | 'Hidden'
  | 'Enabled'
  | 'Disabled'
  | 'Editable'
  | 'Stable'
  | 'Checked'
  | 'Indeterminate'
  | 'Focused'
  | 'Empty';

export type Property =
  | 'TextContent'
  | 'InnerText'
  | 'InnerHtml'
  | 'InputValue'
  | 'FullText'
  | { Attribute: string }
  | { Css: string }
  | { State: ElementState }
  | 'SelectedValues'
  | 'Role'
  | 'AccessibleName'
  | 'AccessibleDescription'
  | 'AccessibleErrorMessage'
  | 'ViewportRatio'
  | 'UniqueSelector';

export interface OptionQuery {
  value_or_label: string | null;
  value: string | null;
  label: string | null;
  index: number | null;
  handle: number | null;
}

export interface FilePayload {
  name: string;
  mimeType: string;
  base64: string;
  lastModified: number | null;
}

export type Gesture = 'click' | 'tap' | 'hover' | 'press';

export interface Aim {
  /** The input to guard; none when the host only wants the point. */
  guard: Gesture | null;
  position: Point | null;
  force: boolean;
  scroll: boolean;
  needsEnabled: boolean;
  /** The state that a checkbox should end in. */
  checked: boolean | null;
  /** An earlier attempt missed, so the element moves without an animation to show for it. */
  restless: boolean;
}

/** Where a document's lines and paths begin. Depth is 0 except in a frame of a larger snapshot. */
export interface Placement {
  depth: number;
  xpath: string;
}

export interface SnapshotOptions {
  placement: Placement;
  interactiveOnly: boolean;
  /** Tells a request that is asked again from a new one. */
  token: number;
}

export interface LookOptions {
  placement: Placement;
  /** Which ids to give boxes for. */
  boxes: 'none' | 'all' | 'uncovered';
  token: number;
}

export interface AriaOptions {
  placement: Placement;
  withRefs: boolean;
  maxDepth: number | null;
  boxes: boolean;
  asJson: boolean;
}

/** Work on the one element that a locator names. */
export type SingleTask =
  | { kind: 'node' }
  | { kind: 'read'; property: Property }
  | { kind: 'inState'; state: ElementState; withNode: boolean }
  | ({ kind: 'aim' } & Aim)
  | { kind: 'fill'; value: string; force: boolean }
  | { kind: 'focus'; purpose: 'focus' | 'press' | 'type' }
  | { kind: 'blur' }
  | { kind: 'selectText' }
  | { kind: 'selectOption'; options: OptionQuery[]; force: boolean }
  | { kind: 'setFiles'; files: FilePayload[] }
  | { kind: 'drop'; aim: Aim; files: FilePayload[]; data: [string, string][] }
  | { kind: 'reveal' }
  | { kind: 'scrollTo'; percent: number }
  | { kind: 'box' }
  | ({ kind: 'snapshot' } & SnapshotOptions)
  | ({ kind: 'look' } & LookOptions)
  | ({ kind: 'aria' } & AriaOptions)
  | { kind: 'markdown' };

/** Work on every match. */
export type GroupTask =
  | { kind: 'count' }
  | { kind: 'readAll'; property: Property }
  | { kind: 'nodes'; limit: number; mayPack: boolean }
  | { kind: 'handles'; limit: number }
  | { kind: 'boxes' }
  | { kind: 'highlight'; id: number; style: string };

export type Task = SingleTask | GroupTask | { kind: 'explain' };

/** Where the host's retry loop stands. */
export interface Attempt {
  /** How many times the element was found but not ready. */
  failures: number;
  /** Frames have been drawn since the last attempt, which was a moment ago. */
  settled: boolean;
  /** A parent frame hides the element, so scroll even if it looks fine from here. */
  mustScroll: boolean;
  /** The host is willing to look for closed shadow roots after a miss. */
  mayProbe: boolean;
}

export interface Request {
  chains: WireStep[][];
  description: string;
  strict: boolean;
  /** The ids of the handles whose nodes come with the request; any further nodes are to be left out of a snapshot. */
  handles: number[];
  /** The step to start from, after a hop from another document. */
  from: number;
  attempt: Attempt;
  task: Task;
}

export type Need = 'engine' | 'listeners' | 'markdown' | 'ordinal' | 'probe';

export type Answer =
  | { done: unknown }
  | 'missing'
  /** Found but not ready, and why. */
  | { wait: string }
  /** Ask again once frames have been drawn. */
  | { settle: string }
  /** Go on in the frame that the first node holds. */
  | { enter: { from: number } }
  /** Go on in the document that gave out this snapshot id. */
  | { jump: { from: number; ordinal: number; id: string } }
  | { need: Need }
  /** The locator names one particular element, which will not be back. */
  | { gone: string }
  | { fail: string }
  | { refuse: string };

export interface Reply {
  answer: Answer;
  nodes?: Node[];
  /** Set when a task on one element had several to choose from. */
  matches?: number;
  /** The answer may change if `subject` holds more closed shadow roots than the `known` ones. */
  probe?: { subject: Node; known: number };
}
