"use strict";

const tip = document.getElementById("tip");
const spot = document.getElementById("spot");

// How near the pointer must be to a point of a line, in CSS pixels.
const REACH = 40;

for (const box of document.querySelectorAll("nav input")) {
  box.addEventListener("change", () => {
    for (const part of document.querySelectorAll(`[data-trial="${box.value}"]`)) {
      part.classList.toggle("hidden", !box.checked);
    }
  });
}

// The point of any visible line that is nearest to the pointer.
function nearest(svg, lines, event) {
  const toScreen = svg.getScreenCTM();
  let best = null;
  for (const { group, name, points } of lines) {
    if (group.closest(".hidden")) continue;
    for (const [[x, y], text] of points) {
      const at = new DOMPoint(x, y).matrixTransform(toScreen);
      const distance = Math.hypot(at.x - event.clientX, at.y - event.clientY);
      if (distance < (best?.distance ?? REACH)) best = { distance, at, text: `${name} · ${text}` };
    }
  }
  return best;
}

function show(found, event) {
  tip.hidden = !found;
  spot.hidden = !found?.at;
  if (!found) return;
  tip.textContent = found.text;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(4, Math.min(event.clientX + 14, room))}px`;
  tip.style.top = `${Math.max(4, event.clientY - tip.offsetHeight - 10)}px`;
  if (found.at) Object.assign(spot.style, { left: `${found.at.x}px`, top: `${found.at.y}px` });
}

for (const svg of document.querySelectorAll("svg")) {
  const lines = [...svg.querySelectorAll("[data-tips]")].map((group) => {
    const [name, points] = JSON.parse(group.dataset.tips);
    return { group, name, points };
  });
  const point = (event) => {
    const bar = event.target.closest("[data-tip]");
    show(bar ? { text: bar.dataset.tip } : nearest(svg, lines, event), event);
  };
  svg.addEventListener("pointermove", point);
  svg.addEventListener("pointerdown", point);
  // A finger leaves as soon as it has tapped, and should keep its tip.
  svg.addEventListener("pointerleave", (event) => event.pointerType === "touch" || show(null));
}
document.addEventListener("scroll", () => show(null), true);
