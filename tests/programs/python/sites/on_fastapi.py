from fastapi import FastAPI, HTTPException, Response
from stock import Broken, Missing, look_up

inner = FastAPI()
inner.add_exception_handler(Missing, lambda request, error: Response(status_code=404))
inner.add_exception_handler(Broken, lambda request, error: Response(status_code=500))


@inner.get("/gone")
def gone():
    raise HTTPException(404)


@inner.get("/sync/{how}")
def blocking(how: str):
    return look_up(how)


@inner.get("/async/{how}")
async def awaiting(how: str):
    return look_up(how)


app = FastAPI()
app.mount("/", inner)
