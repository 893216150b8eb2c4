//! Time zones as Java and Windows name them.

use tickcell_model::Zone;
use windows_timezones::WindowsTimezone;

/// Java's `ZoneId.SHORT_IDS`.
const SHORT_IDS: [(&str, &str); 28] = [
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("EST", "Etc/GMT+5"),
    ("HST", "Etc/GMT+10"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("MST", "Etc/GMT+7"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

/// Zones that keep an offset of a part of an hour all year, by its minutes.
const FRACTIONAL_OFFSETS: [(i32, &str); 8] = [
    (-570, "Pacific/Marquesas"),
    (210, "Asia/Tehran"),
    (270, "Asia/Kabul"),
    (330, "Asia/Kolkata"),
    (345, "Asia/Kathmandu"),
    (390, "Asia/Yangon"),
    (525, "Australia/Eucla"),
    (570, "Australia/Darwin"),
];

/// The zone with this IANA, Java or Windows id, in any letter case.
pub fn parse_zone(id: &str) -> Result<Zone, String> {
    let upper = id.trim().to_ascii_uppercase();
    let short = SHORT_IDS.iter().find(|(short, _)| *short == upper).map(|(_, name)| *name);
    let name = short.or_else(|| windows_zone(&upper)).map(String::from);
    let zone = name.or_else(|| fixed_zone(&upper)).and_then(|name| name.parse().ok());
    zone.map_or_else(|| id.parse::<Zone>().map_err(|unknown| unknown.to_string()), Ok)
}

/// For `GMT+8`, `GMT+0800` or `GMT+08:00`.
fn fixed_zone(id: &str) -> Option<String> {
    let (sign, digits) = match id.strip_prefix("GMT")?.split_at_checked(1)? {
        ("+", digits) => (1, digits),
        ("-", digits) => (-1, digits),
        _ => return None,
    };
    let (hours, minutes) = match digits.len() {
        0..=2 => (digits, "0"),
        length => digits.split_once(':').or_else(|| digits.split_at_checked(length - 2))?,
    };
    let (hours, minutes): (u8, u8) = (hours.parse().ok()?, minutes.parse().ok()?);
    let offset = sign * (i32::from(hours) * 60 + i32::from(minutes));
    match minutes {
        // IANA's sign is the opposite of Java's.
        0 => Some(format!("Etc/GMT{:+}", -offset / 60)),
        1..60 => FRACTIONAL_OFFSETS.iter().find(|zone| zone.0 == offset).map(|zone| zone.1.into()),
        _ => None,
    }
}

/// The words of a Windows id are capitalized, but the first may be an acronym.
fn windows_zone(upper: &str) -> Option<&'static str> {
    let (first, rest) = upper.split_at(upper.find(' ').unwrap_or(upper.len()));
    let capitalize = |text: &str| -> String {
        let pairs = std::iter::once(' ').chain(text.chars()).zip(text.chars());
        pairs
            .map(|(last, c)| if last.is_alphabetic() { c.to_ascii_lowercase() } else { c })
            .collect()
    };
    let spellings = [capitalize(upper), format!("{first}{}", capitalize(rest))];
    let zone: WindowsTimezone = spellings.iter().find_map(|id| id.parse().ok())?;
    (zone != WindowsTimezone::Utc).then(|| zone.tzdb_id())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn java_and_windows_ids_become_iana_zones_in_any_letter_case() {
        for (id, name) in [
            ("GMT+8", "Etc/GMT-8"),
            ("GMT-08:00", "Etc/GMT+8"),
            ("GMT+0530", "Asia/Kolkata"),
            ("GMT+5:45", "Asia/Kathmandu"),
            ("Etc/GMT+8", "Etc/GMT+8"),
            ("PRC", "PRC"),
            ("UTC", "UTC"),
            ("EST", "Etc/GMT+5"),
            ("PST", "America/Los_Angeles"),
            ("W. Europe Standard Time", "Europe/Berlin"),
            ("AUS Eastern Standard Time", "Australia/Sydney"),
            ("Central Standard Time (Mexico)", "America/Mexico_City"),
        ] {
            for id in [id.into(), id.to_lowercase(), id.to_uppercase()] {
                assert_eq!(parse_zone(&id).unwrap().name(), name, "{id}");
            }
        }
    }

    #[test]
    fn every_zone_in_the_tables_exists() {
        for name in SHORT_IDS.map(|id| id.1).into_iter().chain(FRACTIONAL_OFFSETS.map(|id| id.1)) {
            name.parse::<Zone>().unwrap();
        }
    }

    #[test]
    fn an_id_that_java_would_silently_read_as_gmt_is_refused() {
        for id in ["UTC+8", "GMT+25", "GMT+01:07", "GMT+4:90", "GMT+", "GMT+北京", "Asia/Beijing"]
        {
            assert!(parse_zone(id).unwrap_err().contains(id), "{id}");
        }
    }
}
