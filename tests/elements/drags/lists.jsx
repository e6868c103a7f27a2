// `show({ library, layout, ... })` draws a sortable list. Its items have their letters as ids.
import { closestCenter, DndContext, PointerSensor, useSensor, useSensors } from '@dnd-kit/core';
import { DragDropProvider } from '@dnd-kit/react';
import { useSortable as useNextSortable } from '@dnd-kit/react/sortable';
import { arrayMove, SortableContext, useSortable } from '@dnd-kit/sortable';
import jQuery from 'jquery';
import { useState } from 'react';
import { createRoot } from 'react-dom/client';
import Sortable from 'sortablejs';

// jQuery UI's own bundle looks for a global.
window.jQuery = jQuery;
require('jquery-ui/dist/jquery-ui.js');

const LETTERS = [...'abcdef'];
const LAYOUTS = {
  column: 'li { width: 200px }',
  row: 'li { float: left }',
  grid: 'li { float: left } ul { width: 270px }',
  uneven: 'li { width: 200px } #b, #e { height: 110px }',
  tall: 'li { width: 200px; height: 190px }',
};

function Item({ id }) {
  const { setNodeRef, listeners, transform, transition } = useSortable({ id });
  const style = { transition, transform: transform && `translate(${transform.x}px, ${transform.y}px)` };
  return (
    <li id={id} ref={setNodeRef} style={style} {...listeners}>
      {id}
    </li>
  );
}

function List({ distance }) {
  const [items, setItems] = useState(LETTERS);
  const sensors = useSensors(useSensor(PointerSensor, { activationConstraint: distance && { distance } }));
  const move = ({ active, over }) => setItems(arrayMove(items, items.indexOf(active.id), items.indexOf(over.id)));
  return (
    <DndContext sensors={sensors} collisionDetection={closestCenter} onDragEnd={move}>
      <SortableContext items={items}>
        {items.map((id) => (
          <Item key={id} id={id} />
        ))}
      </SortableContext>
    </DndContext>
  );
}

function NextItem({ id, index }) {
  return (
    <li id={id} ref={useNextSortable({ id, index }).ref}>
      {id}
    </li>
  );
}

function filled(list) {
  list.innerHTML = LETTERS.map((id) => `<li id="${id}">${id}</li>`).join('');
  return list;
}

const LIBRARIES = {
  'jQuery UI': (list, options) => jQuery(filled(list)).sortable(options),
  SortableJS: (list, options) => Sortable.create(filled(list), options),
  '@dnd-kit/sortable': (list, options) => createRoot(list).render(<List {...options} />),
  '@dnd-kit/react': (list) =>
    createRoot(list).render(
      <DragDropProvider>
        {LETTERS.map((id, index) => (
          <NextItem key={id} id={id} index={index} />
        ))}
      </DragDropProvider>,
    ),
};

window.show = ({ library, layout, options }) => {
  document.body.innerHTML = `<style>
    ul { display: flow-root; list-style: none; margin: 60px; padding: 0 }
    li { width: 80px; height: 31px; margin: 3px; border: 1px solid }
    ${LAYOUTS[layout]}
  </style><ul></ul>`;
  scrollTo(0, 0);
  LIBRARIES[library](document.querySelector('ul'), options);
};
