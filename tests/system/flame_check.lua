-- Flame graphs in headless Chromium: three in one report, used by mouse and by keyboard.
local Browser = require "system.browser"
local moonstat = require "moonstat"

local HOSTILE = "<img src=x onerror=document.title='hacked'></script><!--<b>\"\\"

local PROBE = [[
const [first, second, third] = document.querySelectorAll(".flame"), seen = {};
const boxes = (flame = first) => Array.from(flame.querySelectorAll(".boxes button"));
const box = name => boxes().find(box => box.title.startsWith(name));
const share = name => box(name) ? Math.round(100 * box(name).offsetWidth / box("all").offsetWidth) : 0;
const press = key => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const search = (flame, words) => {
  flame.querySelector("input").value = words;
  flame.querySelector("input").dispatchEvent(new Event("input"));
  return flame.querySelector("output").textContent;
};
seen.start = [share("parse"), share("lex"), share("draw"), share("tiny1:")];
seen.hostile = box("<img").textContent;
seen.spills = boxes().some(box => Array.from(box.children).some(span =>
  span.getBoundingClientRect().right > box.getBoundingClientRect().right + 0.5));
box("parse").click();
seen.zoomed = [share("parse"), share("lex"), share("draw"), share("main")];
first.querySelector(".tools button").click();
seen.reset = [share("parse"), share("draw")];
box("(50 narrow").click();
seen.opened = share("tiny1:");
press("Escape");
["ArrowDown", "ArrowDown", "ArrowRight"].forEach(press);
seen.detail = first.querySelector(".detail").textContent;
press("Enter");
seen.entered = [share("draw"), share("parse")];
press("ArrowUp");
seen.above = document.activeElement.textContent;
seen.stops = boxes().filter(box => box.tabIndex === 0).length;
press("Escape");
press("/");
seen.searching = document.activeElement === first.querySelector("input");
seen.searches = ["LEX", "tiny", ".*", ""].map(words => search(first, words));
search(first, "lex");
seen.marked = boxes().filter(box => box.classList.contains("match")).length;
seen.differential = search(second, "cache");
third.querySelector('[title^="long"]').focus();
const [name, amount] = third.querySelector(".detail").children;
seen.readout = [amount.textContent, name.scrollWidth > name.clientWidth,
  amount.getBoundingClientRect().right <= third.getBoundingClientRect().right + 0.5];
const isVisible = element => {
  const { left, top, width, height } = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(left + width / 2, top + height / 2));
};
seen.inView = ["level90:", "shallow:"].map(title => {
  third.querySelector(".tools button").click();
  const find = () => boxes(third).find(box => box.title.startsWith(title));
  boxes(third).at(-1).scrollIntoView();
  find().click();
  return [find(), ...third.querySelectorAll("input, .tools button")].every(isVisible);
});
const starts = Array.from(document.querySelectorAll("td"), cell => {
  const range = document.createRange();
  range.setStart(cell.firstChild, cell.textContent.search(/\S/));
  range.setEnd(cell.firstChild, cell.textContent.length);
  return range.getBoundingClientRect().left;
});
seen.indented = starts[1] > starts[0];
seen.markup = [document.querySelectorAll("main img, main b").length, document.title];
seen.requests = performance.getEntriesByType("resource").length;
seen.overflow = document.documentElement.scrollWidth > window.innerWidth;
return seen;
]]

local function make_page()
  local plain = {
    { name = "main", depth = 0, total = 1000 },
    { name = "parse", depth = 1, total = 400 },
    { name = "lex", depth = 2, total = 200 },
    { name = "lex", depth = 3, total = 100 },
    { name = "draw", depth = 1, total = 300 },
    { name = "flex", depth = 2, total = 50 },
    { name = HOSTILE, depth = 1, total = 100 },
  }
  for index = 1, 50 do
    table.insert(plain, { name = "tiny" .. index, depth = 1, total = 1 })
  end
  -- Of the 19,998 leaves, 10,000 are beyond the widest 10,000 paths.
  local changed = {
    { name = "main", depth = 0, base_total = 50000, total = 50000 },
    { name = "cache", depth = 1, base_total = 20000, total = 0 },
  }
  for index = 1, 19998 do
    table.insert(changed, { name = "f" .. index, depth = 1, base_total = 1, total = 1 })
  end
  local deep = { { name = ("long"):rep(200), depth = 0, total = 10 } }
  for depth = 1, 100 do
    table.insert(deep, { name = "level" .. depth, depth = depth, total = 5 })
  end
  table.insert(deep, { name = "shallow", depth = 1, total = 5 })
  return moonstat
    .report("Flames")
    :chart(moonstat.chart.flame(moonstat.frame(plain)))
    :chart(moonstat.chart.flame(moonstat.frame(changed)))
    :chart(moonstat.chart.flame(moonstat.frame(deep)))
    :table(moonstat.frame { { name = "main" }, { name = "  parse" } })
    :text(("More.\n\n"):rep(100))
    :html()
end

describe("flame graphs in Chromium", function()
  local browser, seen

  setup(function()
    browser = Browser.start()
    browser:open(make_page())
    seen = browser:run(PROBE)
  end)

  teardown(function() browser:stop() end)

  it("name a box that is touched, and apply a search that the browser restores", function()
    browser:open(make_page(), { width = 390 })
    browser:tap '[title^="draw"]'
    assert.are.equal(
      "draw: 300 (30.0%)",
      browser:run 'return document.querySelector(".detail").textContent'
    )
    browser:type(".flame input", "lex")
    browser:leave_and_return()
    assert.are.equal(
      "3 paths match: 25% of the whole",
      browser:run 'return document.querySelector(".flame output").textContent'
    )
  end)

  it("zoom on a click, expand merged narrow boxes, and reset", function()
    assert.are.same({ 40, 20, 30, 0 }, seen.start)
    assert.are.same({ 100, 50, 0, 100 }, seen.zoomed)
    assert.are.same({ 40, 30 }, seen.reset)
    assert.are.equal(2, seen.opened)
  end)

  it("move and zoom by keyboard, with one stop for Tab", function()
    assert.are.same({ "draw: 300 (30.0%)", { 100, 0 } }, { seen.detail, seen.entered })
    assert.are.same({ "main", 1, true }, { seen.above, seen.stops, seen.searching })
  end)

  it("search plain text, and count a match inside another once", function()
    assert.are.same({
      "3 paths match: 25% of the whole",
      "50 paths match: 5% of the whole",
      "0 paths match: 0% of the whole",
      "",
    }, seen.searches)
    assert.are.equal(3, seen.marked)
  end)

  it("give each side's share, and the share that has no names to search", function()
    local expected = "1 path matches: 40% of the base and 0% of the new side; "
      .. "20% is in merged paths, which are not searched"
    assert.are.equal(expected, seen.differential)
  end)

  it(
    "shorten the name in the readout, and never the amount",
    function() assert.are.same({ ": 10 (100%)", true, true }, seen.readout) end
  )

  it(
    "keep the zoomed box, the search and the reset in view",
    function() assert.are.same({ true, true }, seen.inView) end
  )

  it("stand above a table that keeps its indentation", function() assert.is_true(seen.indented) end)

  it("keep names as text inside their boxes, and make no request", function()
    assert.are.same({ HOSTILE, { 0, "Flames" } }, { seen.hostile, seen.markup })
    assert.are.same({ false, false, 0 }, { seen.spills, seen.overflow, seen.requests })
  end)
end)
