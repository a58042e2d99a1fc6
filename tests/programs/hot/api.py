import time
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI


@asynccontextmanager
async def lifespan(app):
    print(f"CPU={time.process_time()}")
    server.should_exit = True
    yield


app = FastAPI(lifespan=lifespan)


@app.get("/price/{name}")
async def price(name: str):
    return {"tea": 3}[name]


server = uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=0, log_level="error"))
server.run()
