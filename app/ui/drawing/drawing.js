// The markup comes from api/display/pages, which escapes all of users' text.

const LEAST_DRAG_PX = 4;

export default function ({ parentElement, data, setTriggerValue }) {
    const frame = parentElement.querySelector(".drawing")
        ?? parentElement.appendChild(document.createElement("div"));
    frame.className = ["drawing", ...data.actions.map(action => `can-${action}`)].join(" ");
    frame.dataset.chart = data.key;
    if (frame.drawn !== data.html) frame.innerHTML = frame.drawn = data.html;

    let hasDragged = false;
    frame.onclick = ({ target }) => {
        const action = data.actions.find(each => target.closest(`[data-${each}]`));
        if (action && !hasDragged) {
            setTriggerValue("act", [action, target.closest(`[data-${action}]`).dataset[action]]);
        }
    };

    const lanes = frame.querySelector(".lanes");
    if (!lanes || !data.actions.includes("zoom")) return;
    lanes.onpointerdown = down => {
        hasDragged = false;
        const axis = lanes.querySelector(".axis").getBoundingClientRect();
        if (down.button || down.clientX < axis.left) return;
        const shade = Object.assign(document.createElement("div"), { className: "dragged" });
        const ends = ({ clientX }) => [down.clientX, clientX]
            .map(x => Math.min(Math.max(x, axis.left), axis.right))
            .sort((a, b) => a - b);

        function move(event) {
            const [left, right] = ends(event);
            hasDragged = right - left >= LEAST_DRAG_PX;
            shade.style.left = `${left - lanes.getBoundingClientRect().left}px`;
            shade.style.width = `${right - left}px`;
            if (hasDragged && !shade.isConnected) lanes.append(shade);
        }

        function finish(event) {
            removeEventListener("pointermove", move);
            shade.remove();
            const { startUs, lengthUs } = lanes.dataset;
            const times = ends(event).map(x => +startUs + lengthUs * (x - axis.left) / axis.width);
            if (hasDragged) setTriggerValue("act", ["zoom", times]);
        }

        addEventListener("pointermove", move);
        addEventListener("pointerup", finish, { once: true });
    };
}
