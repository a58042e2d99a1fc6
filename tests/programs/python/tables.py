import numpy as np
import pandas as pd


def clean():
    sales = pd.DataFrame({"id": range(1000), "price": np.arange(1000) * 1.5})
    grid = np.zeros((200, 300), dtype="float32")
    sales.loc[500, "price"] = np.nan  # @cell
    grid[100, 100] = 9  # @grid
    sales = sales.dropna()  # @dropped
    return len(sales)  # @unchanged


clean()
