// An IndexedDB database as JSON, in the shape of `indexedDB` in Playwright's storage state.

import { decode, encode } from './values.ts';

interface Keyed {
  keyPath?: string;
  keyPathArray?: string[];
}

interface Index extends Keyed {
  name: string;
  multiEntry: boolean;
  unique: boolean;
}

type Row = Partial<Record<'key' | 'keyEncoded' | 'value' | 'valueEncoded', unknown>>;

interface Store extends Keyed {
  name: string;
  autoIncrement: boolean;
  indexes: Index[];
  records: Row[];
}

export interface Database {
  name: string;
  version: number;
  stores: Store[];
}

/** Few enough that a database of large values is refused before much of it is in memory. */
const ROWS_AT_ONCE = 100;

const resultOf = <T>(request: IDBRequest<T>): Promise<T> =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

function keyed({ keyPath }: IDBObjectStore | IDBIndex): Keyed {
  if (keyPath === null) return {};
  return typeof keyPath === 'string' ? { keyPath } : { keyPathArray: keyPath };
}

function field(name: 'key' | 'value', value: unknown, onLoss: () => void): Row {
  const { encoded, isJson } = encode(value, onLoss);
  return isJson ? { [name]: value } : { [`${name}Encoded`]: encoded };
}

async function readStore(store: IDBObjectStore, spend: (row: Row) => void, onLoss: () => void): Promise<Store> {
  const indexes = Array.from(store.indexNames, (name) => {
    const index = store.index(name);
    return { name, multiEntry: index.multiEntry, unique: index.unique, ...keyed(index) };
  });
  const records: Row[] = [];
  for (let rest: IDBKeyRange | null = null; ; ) {
    const [keys, values]: [IDBValidKey[], unknown[]] = await Promise.all([
      resultOf(store.getAllKeys(rest, ROWS_AT_ONCE)),
      resultOf(store.getAll(rest, ROWS_AT_ONCE)),
    ]);
    for (const [at, key] of keys.entries()) {
      const row = { ...(store.keyPath === null && field('key', key, onLoss)), ...field('value', values[at], onLoss) };
      spend(row);
      records.push(row);
    }
    if (keys.length < ROWS_AT_ONCE) break;
    rest = IDBKeyRange.lowerBound(keys.at(-1), true);
  }
  return { name: store.name, autoIncrement: store.autoIncrement, indexes, records, ...keyed(store) };
}

/** Throws if the records' JSON is longer than `maxLength`. `onLoss` hears of each value that has no JSON form. */
export async function readDatabase(name: string, maxLength: number, onLoss: () => void): Promise<Database> {
  const database = await resultOf(indexedDB.open(name));
  let length = 0;
  const spend = (row: Row): void => {
    length += JSON.stringify(row).length;
    if (length > maxLength) throw new RangeError(`the database ${JSON.stringify(name)} is too large`);
  };
  try {
    const names = Array.from(database.objectStoreNames);
    const stores: Store[] = [];
    if (names.length > 0) {
      const transaction = database.transaction(names);
      for (const store of names) stores.push(await readStore(transaction.objectStore(store), spend, onLoss));
    }
    return { name, version: database.version, stores };
  } finally {
    database.close();
  }
}

function createStore(database: IDBDatabase, { name, autoIncrement, indexes = [], records = [], ...path }: Store): void {
  const store = database.createObjectStore(name, { autoIncrement, keyPath: path.keyPathArray ?? path.keyPath ?? null });
  for (const { name, keyPath = '', keyPathArray, ...options } of indexes) {
    store.createIndex(name, keyPathArray ?? keyPath, options);
  }
  for (const row of records) {
    const key = 'key' in row ? row.key : decode(row.keyEncoded);
    store.add('value' in row ? row.value : decode(row.valueEncoded), key as IDBValidKey | undefined);
  }
}

/** The database must not exist yet. It is filled in the transaction that creates it, so a failure leaves none. */
export async function writeDatabase({ name, version, stores }: Database): Promise<void> {
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const store of stores) createStore(opening.result, store);
  };
  (await resultOf(opening)).close();
}
