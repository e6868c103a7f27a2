// Serves one request: finds the locator's elements, applies strictness, and does the task.
//
// Invariant: it observes and answers at once. Waiting and retrying are the host's, since a navigation would end them.

import { probeOf } from '../dom/closed-roots.ts';
import { preview } from '../dom/preview.ts';
import { compile } from '../locate/compile.ts';
import { type Resolution, resolve } from '../locate/resolve.ts';
import type { Step } from '../locate/steps.ts';
import { engine } from './memory.ts';
import type { ElementState, GroupTask, Reply, Request, SingleTask, Task } from './protocol.ts';
import { fail, isStop } from './stop.ts';
import { type Circumstances, done, performOnAll, performOnOne } from './tasks.ts';

const GROUP_TASKS = new Set<Task['kind']>(['count', 'readAll', 'nodes', 'handles', 'boxes', 'highlight']);
/** These show what closed shadow roots hold, so they want them found first. */
const SURVEYS = new Set<Task['kind']>(['snapshot', 'look', 'markdown']);
/** These still make sense on a handle whose element has left the page. */
const PASSIVE_TASKS = new Set<Task['kind']>(['node', 'read', 'inState', 'box', 'blur', 'setFiles']);
const NOT_ATTACHED = 'the element is not attached to the DOM; use a locator, which finds it again';
const STATES_OF_ABSENCE = new Set<ElementState>(['Attached', 'Detached', 'Hidden']);

function isGroupTask(task: Task): task is GroupTask {
  return GROUP_TASKS.has(task.kind);
}

/** An element that has left the page is neither enabled nor disabled, and no wait will make it visible. */
function asksForLiveState(task: SingleTask): boolean {
  if (task.kind === 'inState') return !STATES_OF_ABSENCE.has(task.state);
  if (task.kind !== 'read' || typeof task.property === 'string' || !('State' in task.property)) return false;
  return task.property.State !== 'Visible' && !STATES_OF_ABSENCE.has(task.property.State);
}

/** A handle to a text node or a shadow root otherwise stands for the element around it. */
function readOwnContent([start, ...rest]: Step[], task: Task): Reply | undefined {
  if (task.kind !== 'read' || start?.kind !== 'start' || rest.length > 0) return undefined;
  if (task.property === 'TextContent') return done(start.node.textContent);
  if (task.property === 'InnerText' && !(start.node instanceof Element))
    fail('the node is not an HTMLElement; use textContent()');
  return task.property === 'InnerHtml' && start.node instanceof ShadowRoot ? done(start.node.innerHTML) : undefined;
}

function ambiguous(description: string, elements: Element[]): never {
  const choices = engine().listChoices(elements);
  fail(
    `strict mode violation: ${description} resolved to ${elements.length} elements:\n${choices}\n` +
      'Use one of these, narrow it with .filter({ hasText }), or pick one with .first() or .nth(i).',
  );
}

/** An answer that the element is not ready names the element. */
function performNaming(element: Element, task: SingleTask, circumstances: Circumstances): Reply {
  try {
    return performOnOne(element, task, circumstances);
  } catch (thrown) {
    if (!isStop(thrown) || typeof thrown.answer === 'string') throw thrown;
    if ('wait' in thrown.answer) return { answer: { wait: `${preview(element)} ${thrown.answer.wait}` } };
    if ('settle' in thrown.answer) return { answer: { settle: `${preview(element)} ${thrown.answer.settle}` } };
    throw thrown;
  }
}

function answer(request: Request, steps: Step[], resolution: Resolution, circumstances: Circumstances): Reply {
  const { task, attempt } = request;
  const { elements } = resolution;
  const [element] = elements;
  if (task.kind === 'explain') return done(engine().explain(resolution));
  if (isGroupTask(task)) return performOnAll(elements, task);
  const scope = steps[0]?.kind === 'start' ? steps[0].node : document;
  if (!element && !scope.isConnected && task.kind === 'inState' && task.withNode) fail(NOT_ATTACHED);
  if (!element) return { answer: 'missing' };
  if (elements.length > 1 && request.strict) ambiguous(request.description, elements);
  const isActive = !PASSIVE_TASKS.has(task.kind);
  if (!element.isConnected && (isActive || asksForLiveState(task))) fail(NOT_ATTACHED);
  if (isActive && element.ownerDocument !== document)
    fail('the element is in another frame; find it with frameLocator()');
  const probe = SURVEYS.has(task.kind) && attempt.mayProbe ? probeOf(steps.length > 0 ? element : document) : undefined;
  if (probe) return { answer: { need: 'probe' }, probe };
  return { ...performNaming(element, task, circumstances), matches: elements.length };
}

export function ask(request: Request, nodes: Node[]): Reply {
  const nodeOf = (handle: number) => {
    const node = nodes[request.handles.indexOf(handle)];
    return node instanceof Node ? node : document.createTextNode('');
  };
  const steps = compile(request.chains, nodeOf);
  const content = readOwnContent(steps, request.task);
  if (content) return content;
  const resolution = resolve(steps, request.from, (frames) => {
    if (request.strict && !isGroupTask(request.task)) ambiguous(`the frame of ${request.description}`, frames);
  });
  const ignored = nodes.slice(request.handles.length);
  const reply = answer(request, steps, resolution, { attempt: request.attempt, nodeOf, ignored });
  const { elements, unsearched } = resolution;
  const mayFindMore = elements.length === 0 && unsearched && request.attempt.mayProbe;
  return mayFindMore ? { ...reply, probe: probeOf(unsearched) } : reply;
}
