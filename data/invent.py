"""Writes the invented tables of docs/recipes.md beside this file."""

import csv
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path
from random import Random

Row = Sequence[object]


def customers(dice: Random, count: int) -> Iterator[Row]:
    for _ in range(count):
        plan, months = (
            dice.choice(["monthly", "monthly", "yearly"]),
            dice.randint(1, 60),
        )
        fee, calls = round(dice.gauss(45, 12)), int(dice.expovariate(0.7))
        odds = (
            -1.5 + 1.5 * (plan == "monthly") - months / 20 + (fee - 45) / 20 + calls / 2
        )
        left = dice.random() < 1 / (1 + math.exp(-odds))
        yield plan, months, fee, calls, "yes" if left else "no"


def houses(dice: Random, count: int) -> Iterator[Row]:
    for _ in range(count):
        district, rate = dice.choice(
            [("centre", 5.2), ("harbour", 4.1), ("hills", 3.0)]
        )
        area, built = round(dice.lognormvariate(4.4, 0.35)), dice.randint(1930, 2024)
        price = rate * area * (1 + (built - 1980) / 400) * dice.lognormvariate(0, 0.1)
        yield district, area, built, 1000 * round(price)


def sales(dice: Random) -> Iterator[Row]:
    for day in range(364):
        for shop, size in (("north", 40), ("south", 110)):
            mean = size * [0.8, 0.8, 0.9, 1, 1.3, 1.7, 0.5][day % 7] * (1 + day / 1000)
            sold = round(dice.gauss(mean, math.sqrt(mean)))
            yield date(2024, 1, 1) + timedelta(day), shop, sold


def visits(dice: Random) -> Iterator[Row]:
    for patient in range(120):
        age, height, own = (
            dice.randint(25, 85),
            dice.randint(150, 195),
            dice.gauss(0, 9),
        )
        for _ in range(6):
            dose = dice.choice([0, 10, 20, 40])
            pressure = 110 + age / 2 - dose / 3 + own + dice.gauss(0, 3)
            yield f"p{patient}", age, height, dose, round(pressure)


def searches(dice: Random) -> Iterator[Row]:
    for query in range(100):
        for _ in range(12):
            match, stars, price = dice.random(), dice.randint(1, 5), dice.randint(5, 90)
            liking = 3 * match + stars / 3 - price / 80 + dice.gauss(0, 0.5)
            yield query, round(match, 2), stars, price, min(max(int(liking - 1), 0), 3)


def write(name: str, header: str, rows: Iterable[Row]) -> None:
    with (Path(__file__).parent / f"{name}.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


if __name__ == "__main__":
    dice = Random(0)
    write("customers", "plan months fee calls left", customers(dice, 1200))
    write(
        "new_customers", "plan months fee calls", (r[:-1] for r in customers(dice, 3))
    )
    write("churn_costs", "truth no yes", [("no", 0, 10), ("yes", 60, 10)])
    write("houses", "district area built price", houses(dice, 600))
    write("new_houses", "district area built", (r[:-1] for r in houses(dice, 3)))
    write("sales", "day shop sold", sales(dice))
    write("visits", "patient age height dose pressure", visits(dice))
    write("searches", "query match stars price grade", searches(dice))
