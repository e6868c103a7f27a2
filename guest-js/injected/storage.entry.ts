// Reads and writes an origin's storage, in an empty page of a hidden tab.

import { type Database, readDatabase, writeDatabase } from './storage/indexed-db.ts';

interface Item {
  name: string;
  value: string;
}

/** An item may be called `length` or `key`, so nothing here reads one as a property. */
function readItems(): Item[] {
  const names = Array.from({ length: localStorage.length }, (_, index) => localStorage.key(index) ?? '');
  return names.map((name) => ({ name, value: localStorage.getItem(name) ?? '' }));
}

function writeItems(items: Item[]): void {
  localStorage.clear();
  for (const { name, value } of items) localStorage.setItem(name, value);
}

function refuseLoss(): never {
  throw new TypeError('a value has no JSON form');
}

/** A database is given whole or not at all, since its page would not expect gaps in it. */
async function readAll(maxDatabaseLength: number) {
  const texts: string[] = [];
  let room = maxDatabaseLength;
  let isComplete = true;
  for (const { name = '' } of await indexedDB.databases()) {
    try {
      const text = JSON.stringify(await readDatabase(name, room, refuseLoss));
      room -= text.length;
      texts.push(text);
    } catch {
      isComplete = false;
    }
  }
  return { localStorage: readItems(), indexedDB: texts.length ? `[${texts.join()}]` : null, isComplete };
}

/** For a storage state, which has every database. `lossy` names those with a value that has no JSON form. */
async function readDatabases(maxLength: number) {
  const texts: string[] = [];
  const lossy = new Set<string>();
  let room = maxLength;
  for (const { name = '' } of await indexedDB.databases()) {
    const text = JSON.stringify(await readDatabase(name, room, () => lossy.add(name)));
    room -= text.length;
    texts.push(text);
  }
  return { json: `[${texts.join()}]`, lossy: [...lossy] };
}

async function writeAll(items: Item[], databases: string | null): Promise<void> {
  writeItems(items);
  for (const database of JSON.parse(databases ?? '[]') as Database[]) await writeDatabase(database);
}

export default { readItems, readDatabases, readAll, writeAll };
