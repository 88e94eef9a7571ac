refused: price / 2  =>> price / 2
refused: round(price, 1)  =>> round(price
refused: CAST(seen AS DATE)  =>> DATE
refused: date(due, 'localtime')  =>> localtime
refused: due > 20260101  =>> 20260101
