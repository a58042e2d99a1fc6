//! Methods to call at a stop, and tests that fail by their results.

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Metres,
    Feet,
}

#[derive(Clone, Copy)]
pub struct Point(pub i32, pub i32);

impl Point {
    pub fn flipped(self) -> Point {
        Point(self.1, self.0)
    }
}

pub struct Meter {
    pub name: String,
    pub readings: Vec<i64>,
}

impl Meter {
    pub fn total(&self) -> i64 {
        self.readings.iter().sum()
    }

    pub fn scaled(&self, by: f32, unit: Unit) -> f64 {
        self.total() as f64 * by as f64 * if unit == Unit::Feet { 3.0 } else { 1.0 }
    }

    pub fn label(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.name)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn at(&self, index: usize) -> Option<i64> {
        self.readings.get(index).copied()
    }

    pub fn shares(&self, others: &[i64]) -> bool {
        others.iter().any(|other| self.readings.contains(other))
    }

    pub fn add(&mut self, reading: i64) {
        self.readings.push(reading);
    }

    pub fn into_name(self) -> String {
        self.name
    }

    pub fn unused<T>(&self) -> usize {
        size_of::<T>()
    }
}

pub fn double(number: i64) -> i64 {
    if number > 2 {
        return number + 2; // @bug
    }
    number * 2
}

#[cfg(test)]
mod checks {
    use super::*;

    #[test]
    fn calls() -> Result<(), String> {
        let (mut meter, point) = (Meter { name: "gas".into(), readings: vec![1, 2] }, Point(1, -2));
        let others = vec![9, 2];
        meter.add(meter.at(0).unwrap() + point.flipped().1 as i64); // @calls
        assert!(meter.shares(&others) && meter.scaled(1.0, Unit::Metres) > 0.0 && meter.label(meter.name()) != "");
        assert_eq!(meter.into_name(), "gas");
        assert_eq!(double(2), 4);
        Ok(())
    }

    #[test]
    fn doubles() {
        let got = double(3);
        assert_eq!(got, 6); // @assert
    }

    #[test]
    fn parses() -> Result<(), Box<dyn std::error::Error>> {
        let text = String::from("8o");
        let first: u8 = "1".parse()?;
        let second: u8 = text.parse()?; // @question
        assert!(first < second);
        Ok(())
    }

    #[test]
    fn returns() -> Result<(), String> {
        let name = String::from("water");
        let got = double(4);
        if got != 8 {
            return Err(format!("{name} has {got}")); // @return
        }
        Ok(())
    }
}
