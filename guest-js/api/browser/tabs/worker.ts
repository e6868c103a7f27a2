// A page's dedicated worker, or a context's service worker. Each has one object for the whole call.

import { type WorkerId, type WorkerInfo, workers } from 'wasmwright:snippet/context';
import { withoutLogin } from '../../../shared/login.ts';
import { begin, type MethodCall } from '../core/call.ts';
import { Emitter, EVENTS, Events, type EventTable } from '../core/emitter.ts';
import { onFrame, take } from '../core/host.ts';
import { contextIdOf, type Owner } from '../core/owners.ts';
import { handleOf, type JSHandle } from '../elements/handle.ts';
import { evaluationOptions, scriptOf, takeValue } from '../elements/script.ts';

const WORKER_EVENTS: EventTable = {
  kind: 'worker',
  sources: { close: ['worker-closed', 'tab'], console: ['console', 'tab'] },
  endings: { close: 'the worker closed' },
};

const known = new Map<WorkerId, Worker>();

export function workerOf(info: WorkerInfo): Worker {
  const worker = known.get(info.id) ?? new Worker(info);
  known.set(info.id, worker);
  return worker;
}

/** A tab's dedicated workers, or a context's service workers. */
export function workersOf(owner: Owner): Worker[] {
  return workers(owner).map(workerOf);
}

export function announceClosed(id: WorkerId): void {
  const worker = known.get(id);
  worker?.[EVENTS].emit('close', worker);
}

export class Worker extends Emitter {
  readonly [EVENTS]: Events;
  readonly #info: WorkerInfo;

  constructor(info: WorkerInfo) {
    super();
    this.#info = info;
    this[EVENTS] = new Events(WORKER_EVENTS, info.page ?? contextIdOf(info.id), () => this.#isClosed());
  }

  #isClosed(): boolean {
    return !workers(this[EVENTS].owner).some(({ id }) => id === this.#info.id);
  }

  #run(call: MethodCall, pageFunction: unknown, argument: unknown, options: unknown, asHandle: boolean) {
    evaluationOptions(call, options, {});
    if (this.#isClosed()) throw call.error('the worker has been closed');
    const script = scriptOf(call, pageFunction, argument, asHandle);
    return onFrame(call, this.#info.id, { tag: 'evaluate', val: { script } });
  }

  url(): string {
    return this.#info.url;
  }

  async evaluate(pageFunction: unknown, argument?: unknown, options?: unknown): Promise<unknown> {
    return takeValue(await this.#run(begin('worker.evaluate'), pageFunction, argument, options, false));
  }

  async evaluateHandle(pageFunction: unknown, argument?: unknown, options?: unknown): Promise<JSHandle> {
    const outcome = await this.#run(begin('worker.evaluateHandle'), pageFunction, argument, options, true);
    return handleOf(this.#info.id, take('handle', outcome));
  }

  toJSON(): object {
    return { url: withoutLogin(this.url()) };
  }
}
