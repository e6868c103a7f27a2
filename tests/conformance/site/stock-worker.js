// A worker with something to ask it. With `?nested`, it starts another.
self.stock = 12;
if (location.search === '?nested') self.inner = new Worker('/stock-worker.js?inner');
