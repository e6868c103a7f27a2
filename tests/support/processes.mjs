// Looks at the processes that a server under test has started.
import { readdirSync, readFileSync } from 'node:fs';

/** A file of /proc/PID, or '' once the process has gone. */
export function procFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

export const isRunning = (pid) => /^State:\s+[^ZX\s]/m.test(procFile(pid, 'status'));

/** The ids of the running processes below `pid`, at any depth. */
export function descendants(pid) {
  const all = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  const parents = all.map((id) => [Number(id), Number(/^PPid:\s+(\d+)/m.exec(procFile(id, 'status'))?.[1])]);
  const below = (parent) => parents.filter(([, of]) => of === parent).flatMap(([id]) => [id, ...below(id)]);
  return below(pid).filter(isRunning);
}

export const commandLine = (pid) => procFile(pid, 'cmdline').replaceAll('\0', ' ');

/** The main process of the browser that a server has launched. Debian's script for the headless shell stays above it. */
export const browserOf = ({ child }) =>
  descendants(child.pid).find((pid) => !/--type=|^\/bin\/sh .*headless-shell/.test(commandLine(pid)));
