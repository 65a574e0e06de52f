// Users' text only ever becomes a text node or a title, never markup.

function element(parent, tag, properties = {}) {
    return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function address([page, parameters], { url, paths }) {
    const pairs = Object.entries(page ? parameters : { ...url, ...parameters })
        .flatMap(([key, values]) => [values].flat().filter(Boolean).map(value => [key, value]));
    return `${page ? `./${paths[page]}` : ""}?${new URLSearchParams(pairs)}`;
}

export default function ({ parentElement, data, setTriggerValue }) {
    // The frame is kept from one drawing to the next, and with it how far it is scrolled.
    const frame = parentElement.querySelector(".frame")
        ?? element(parentElement, "div", { className: "frame", tabIndex: 0 });
    frame.style.setProperty("--rows", data.heightInRows);
    const table = document.createElement("table");
    table.dataset.grid = data.key;
    table.className = data.ticks ? "ticked" : "";

    function fill(cell, text, title, link) {
        if (title) cell.title = title;
        if (!link) return element(cell, "span", { textContent: text });
        return element(cell, "a", {
            textContent: text,
            href: address(link, data),
            onclick(event) {
                if (event.ctrlKey || event.metaKey || event.shiftKey) return;
                event.preventDefault();
                setTriggerValue("go", link);
            },
        });
    }

    function addTick(row, value, label) {
        const [key, offered] = data.ticks;
        element(element(row, "td"), "input", {
            type: "checkbox",
            value,
            ariaLabel: label,
            checked: data.url[key]?.includes(value),
            onchange() {
                const hidden = (data.url[key] ?? []).filter(each => !offered.includes(each));
                const shown = [...table.querySelectorAll(":checked")].map(box => box.value);
                setTriggerValue("go", [null, { [key]: [...hidden, ...shown] }]);
            },
        });
    }

    const top = element(element(table, "thead"), "tr"), body = element(table, "tbody");
    if (data.ticks) element(top, "td");
    const classes = data.headings.map(([text, help, link, isNumeric, order]) => {
        const className = isNumeric ? "number" : "";
        fill(element(top, "th", { className, ariaSort: order }), text, help, link);
        return className;
    });
    data.rows.forEach((cells, number) => {
        const row = element(body, "tr");
        if (data.ticks) addTick(row, data.ticks[1][number], cells[0][0]);
        cells.forEach(([text, inFull, link, colour], place) => {
            const cell = element(row, "td", { className: classes[place] });
            const content = fill(cell, text, inFull, link);
            if (colour) content.style.cssText = `border-left: 12px solid ${colour}; padding-left: 6px`;
        });
    });
    const order = JSON.stringify(data.headings.map(heading => heading[4]));
    frame.replaceChildren(table);
    if (frame.dataset.order !== order) frame.scrollTop = 0;
    frame.dataset.order = order;
}
