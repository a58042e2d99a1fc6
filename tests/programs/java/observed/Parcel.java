class Parcel {
    private final int kilos;

    Parcel(int kilos) {
        this.kilos = kilos;
    }

    static int rate(String zone) {
        if (zone.equals("home")) return 4;
        return -9; // @bug
    }

    int price(String zone) {
        return kilos * rate(zone);
    }
}
