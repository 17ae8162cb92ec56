"""The bundled cast's faces. What matters stays inside the circle that an avatar shows."""

from features import Expression, brows, eyes, mouth
from pen import INK, WHITE, Pen, Point, curve, oval


def doge(look: Expression) -> Pen:
    fur, shade, cream = "#eeac4e", "#d98f35", "#fff3d8"
    pen = Pen(look.backdrop or "#6cc5ef")
    for x, y, size, colour in [
        (11, 42, 5, "#fff27a"),
        (90, 45, 4, "#ff8ccf"),
        (52, 10, 4.5, WHITE),
    ]:
        _sparkle(pen, x, y, size, colour)
    with pen.inside("26,72 16,104! 84,104! 74,72", shade):
        pen.fill(oval(50, 98, 19, 22), cream)
    with pen.inside("20,44! 20,26 25,13 35,18 46,29!", shade):
        pen.fill("26,38! 25,28 27.5,20 33,24 39,31!", "#ffd9c0")
    with pen.inside("80,44! 80,26 75,13 65,18 54,29!", shade):
        pen.fill("74,38! 75,28 72.5,20 67,24 61,31!", "#ffd9c0")
    with pen.inside("50,24 68,28 80,42 86,61 76,79 50,87 24,79 14,61 20,42 32,28", fur):
        pen.fill("8,62! 22,56 36,59! 42,54 47,47 53,54 62,59! 77,56 92,62! 80,95 20,95", cream)
        pen.fill(oval(24, 64, 5, 3), "#ffcdb0")
        pen.fill(oval(75, 64, 5, 3), "#ffcdb0")
    eyes(pen, look, [(34, 48), (63, 48)], (6.4, 6.2), fur, pupil=0.68)
    brows(pen, look, [(35, 38.5), (62, 38.5)], 2.2, 4.2, cream)
    pen.line("48,63 48,69.5")
    mouth(pen, look, (48, 70.5), 11, muzzle=True)
    _nose(pen, 48, 60.5, 6.3)
    return pen


def stonks(look: Expression) -> Pen:
    skin, shade = "#e3dedb", "#c3bdc0"
    pen = Pen(look.backdrop or "#1f4fc4")
    for at in range(8, 100, 14):
        pen.line([(at, 0), (at, 100)], 0.5, "#3d6ce0")
        pen.line([(0, at), (100, at)], 0.5, "#3d6ce0")
    chart: list[Point] = [(-2, 74), (11, 56), (22, 68), (64, 52), (74, 60), (84, 38)]
    arrow: list[Point] = [(89, 25), (93, 44), (73.5, 35.5)]
    if look.smile < -0.5:  # not stonks
        chart, arrow = ([(x, 98 - y) for x, y in points] for points in (chart, arrow))
    pen.line(chart, 7.6)
    pen.shape(arrow, "#ff9420")
    pen.line(chart, 5, "#ff9420")
    pen.shape("6,104! 14,87 35,78! 59,78! 80,87 88,104!", "#232838")
    pen.shape("34,77! 60,77! 47,106!", WHITE)
    pen.shape("37,62! 37,77! 47,85! 57,77! 57,62!", shade)
    pen.shape("47,88! 43,101! 47,106! 51,101!", "#e8453c", 1.1)
    pen.shape("47,85! 43.5,88! 47,92! 50.5,88!", "#e8453c", 1.1)
    with pen.inside("46,11 63,17 70,34 68,53 61,70 49,77 35,70 25,53 22,34 29,17", shade):
        pen.fill(oval(52, 39, 24, 37), skin)
        pen.line("52,17.5 58,20 62,25", 2.8, WHITE)
    eyes(pen, look, [(39, 42), (60, 42)], (5.8, 4.3), shade, pupil=0.48)
    brows(pen, look, [(39, 34), (60, 34)], 5, 1.6, "#7e7680")
    pen.line("51,44 53,50 55,55 50,57", 1.2)
    pen.line("47.5,69.5 50,70 52.5,69.5", 1, "#a59da3")
    mouth(pen, look, (50, 65), 7.5)
    return pen


def philosoraptor(look: Expression) -> Pen:
    hide, dark, belly = "#6fbf5a", "#3f9148", "#e3eeb0"
    pen = Pen(look.backdrop or "#ffd866")
    pen.fill(oval(50, 50, 40), look.backdrop or "#ffe89c")
    for spike in ["24,36! 12,32! 21,49!", "31,25! 20,18! 22,38!", "44,21! 33,11! 28,28!"]:
        pen.shape(spike, "#f07a3e")
    with pen.inside("22,50! 20,74 10,104! 58,104! 52,82 56,60!", hide):
        pen.fill("44,60! 39,82 38,106! 70,106! 70,60!", belly)
        for y in (72, 82, 92):
            pen.fill(f"10,{y - 3}! 29,{y + 1}! 10,{y + 5}!", dark)
    head = "44,19 62,21 71,37! 82,40 89,48 87,59 79,68 60,72 38,70 23,60 20,42 27,26"
    with pen.inside(head, hide):
        pen.fill("30,76! 42,63 60,61 92,56! 92,80!", belly)
        for x, y, size in [(27, 50, 2.2), (31, 57, 1.6), (25.5, 43.5, 1.3)]:
            pen.fill(oval(x, y, size), dark)
    pen.fill(oval(80, 46, 1.5, 2), INK)
    pen.fill(oval(73, 47.5, 1.5, 2), INK)
    _jaw(pen, look)
    eyes(pen, look, [(39.5, 41), (58, 39)], (7.3, 8), dark, pupil=0.56, white="#fffbe0")
    brows(pen, look, [(39, 29), (57, 27.5)], 5, 2.4, "#24552d")
    pen.shape("68.5,75! 67,71 63,68! 70,68 75,74!", "#fff8e6", 1.1)
    pen.shape("60,104! 62,92 62,85 68,82! 68,76 72,73 76,77 78,87 74,104!", hide)
    for y in (85, 91):
        pen.shape(f"60,{y - 2}! 56,{y} 55,{y + 4}! 61,{y + 2}!", "#fff8e6", 1.1)
        pen.shape(oval(65, y, 6, 3), hide, 1.2)
    return pen


def thisisfine(look: Expression) -> Pen:
    fur, ear = "#e9b566", "#7a4626"
    pen = Pen(look.backdrop or "#b8321f")
    pen.fill(oval(50, 95, 70, 45), "#ff7b1c")
    for x, y, size in [(8, 66, 1.2), (23, 47, 1), (78, 45, 1), (93, 68, 1.25)]:
        _flame(pen, x, y, size, "#ff7b1c")
    for x, y, size in [(8, 76, 0.8), (21, 98, 0.9), (92, 80, 0.85), (80, 104, 0.8)]:
        _flame(pen, x, y, size, "#ffd23f")
    for x, y, size in [(8, 2, 14), (28, -1, 13), (50, -4, 13), (70, -2, 12), (92, 1, 14)]:
        pen.fill(oval(x, y, size), "#57413f")
    pen.shape("34,70 24,104! 72,104! 64,70", "#d99f4e")
    with pen.inside("49,27 66,32 74,47 75,65 65,78 49,82 33,78 23,65 24,47 32,32", fur):
        pen.fill(oval(49, 70, 19, 14), "#fbe3b4")
    pen.shape("33,32! 22,35 14,50 14,65 21,67 26,55 29,42", ear)
    pen.shape("65,32! 76,35 84,50 84,65 77,67 72,55 69,42", ear)
    with pen.inside("37,28! 38,17 49,12 60,17 61,28!", "#4a5a55"):
        pen.line("35,24 49,25 63,24", 3.4, "#f2e3c2")
    pen.shape("31,28 49,27 67,28 64,31 49,32 34,31", "#4a5a55")
    eyes(pen, look, [(39.5, 49), (58.5, 49)], (7.8, 8.6), fur, pupil=0.5)
    brows(pen, look, [(39, 38), (59, 38)], 3.6, 1.4)
    pen.line("49,64 49,69.5")
    mouth(pen, look, (49, 70.5), 11, muzzle=True)
    _nose(pen, 49, 61.5, 5.6)
    _flame(pen, 57, 17, 0.3, "#ffd23f")
    _mug(pen, fur)
    return pen


def wojak(look: Expression) -> Pen:
    skin, shade, crease = "#fbf6f0", "#e4dcdc", "#9a8f94"
    pen = Pen(look.backdrop or "#7d8fc4")
    for x, y in [(12, 30), (7, 52), (15, 64), (22, 14), (86, 26), (93, 46), (85, 62), (76, 9)]:
        pen.line([(x, y), (x - 1.5, y + 6)], 1.2, "#b4c2ea")
    pen.shape("10,104! 16,88 32,78! 68,78! 84,88 90,104!", "#46506e")
    pen.shape("27,74 24,82 36,91 50,94 64,91 76,82 73,74", "#59658a")
    for x in (43, 57):
        pen.line([(x, 93), (x, 101)], 1.3, skin)
    with pen.inside("50,12 69,18 78,36 77,56 68,76 52,85 35,78 24,58 22,36 31,18", shade):
        pen.fill(oval(54, 45, 27, 39), skin)
    pen.line("40,24 52,22.5 64,24", 1, crease)
    pen.line("44,28.5 52,27.5 60,28.5", 1, crease)
    eyes(pen, look, [(39, 48), (64, 48)], (6.8, 6), shade, pupil=0.66)
    brows(pen, look, [(38.5, 38), (64.5, 38)], 6, 1.6)
    for x in (39, 64):
        pen.line(f"{x - 4.5},56.3 {x},57.5 {x + 4.5},56.3", 1, crease)
    pen.line("53,52 55,58 56.5,62 51,63.5", 1.2)
    pen.line("49,75.5 52,75 55,75.5", 1, crease)
    mouth(pen, look, (52, 70.5), 8)
    return pen


def _jaw(pen: Pen, look: Expression) -> None:
    """The raptor's mouth, which is seen from the side."""
    corner = f"41,{58.5 - 5 * look.smile}!"
    lip = f"{corner} 51,60.2 64,61 77,59 87,56.5!"
    if look.gape:
        drop = 8 * look.gape
        pen.shape(f"{lip} 77,{59 + drop} 60,{61 + drop}", "#5b2028")
    for x, y in [(54, 60.6), (62, 61), (70, 60.4), (78, 58.8)]:
        pen.shape([(x - 2.2, y), (x + 2.2, y - 0.2), (x, y + 4.2)], WHITE, 0.9)
    pen.line(lip)


def _nose(pen: Pen, x: float, y: float, size: float) -> None:
    pen.fill(_placed("0,-0.6 1,-0.2 0,0.7 -1,-0.2", x, y, size), INK)
    pen.fill(oval(x - size * 0.25, y - size * 0.25, size * 0.3, size * 0.14), "#8d7f7c")


def _mug(pen: Pen, fur: str) -> None:
    pen.shape(oval(79, 82, 5.5), WHITE)
    pen.shape(oval(79, 82, 2.6), "#ffd23f", 1.1)
    pen.shape("61,75! 78,75! 77.5,87 75,91! 64,91! 61.5,87", WHITE)
    pen.shape(oval(69.5, 75, 8.5, 2.4), "#6b3a1e", 1.2)
    pen.shape(oval(60, 86, 5.2, 4.6), fur)


def _flame(pen: Pen, x: float, y: float, size: float, colour: str) -> None:
    flame = "0,0 -9,-6 -10,-15 -7,-24! -4,-18! -2,-27 4,-36! 5,-26 10,-16 9,-6"
    pen.fill(_placed(flame, x, y, size), colour)


def _sparkle(pen: Pen, x: float, y: float, size: float, colour: str) -> None:
    star = "0,-1! .3,-.3 1,0! .3,.3 0,1! -.3,.3 -1,0! -.3,-.3"
    pen.fill(_placed(star, x, y, size), colour)


def _placed(shape: str, x: float, y: float, size: float) -> list[Point]:
    return [(x + across * size, y + down * size) for across, down in curve(shape)]
