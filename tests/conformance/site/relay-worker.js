// A service worker that passes every request on to the network, but for one that it answers itself.
self.oninstall = () => self.skipWaiting();
self.onactivate = (event) => event.waitUntil(self.clients.claim());
self.onfetch = (event) =>
  event.respondWith(event.request.url.endsWith('/own') ? new Response('own') : fetch(event.request));
