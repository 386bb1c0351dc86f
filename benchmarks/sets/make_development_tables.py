"""Writes invented tables, and the model-written questions over them that development uses, for `benchmarks/tables.py`.

Usage: python benchmarks/sets/make_development_tables.py FOLDER
"""

import csv
import json
import random
import re
import sqlite3
import sys
from datetime import date, timedelta
from pathlib import Path

ROWS = 60
FIRST = "Ada Bo Cleo Dev Elif Farid Gwen Hugo Ines Jonas Kemi Lars".split()  # noqa: SIM905
LAST = "Okafor Lindqvist Moreau Tanaka Silva".split()  # noqa: SIM905
PEOPLE = [f"{first} {last}" for last in LAST for first in FIRST]
WORDS = [
    f"{first} {second}"
    for first in ("Silent", "Amber", "Hollow", "Iron", "Velvet", "Distant")
    for second in "Harbour Meadow Lantern Orchard Compass Summit Canyon Thistle Ember Falcon".split()  # noqa: SIM905
]


def one_of(choices):
    choices = choices.split(",") if isinstance(choices, str) else choices
    return lambda pick, _: pick.choices(choices, range(len(choices) + 2, 2, -1))[0]


def each_of(choices):
    return lambda _, row: choices[row]


def serial(form, start=1):
    return lambda _, row: form.format(start + row)


def whole(low, high):
    return lambda pick, _: pick.randint(low, high)


def real(low, high, places=2):
    return lambda pick, _: round(pick.uniform(low, high), places)


def day(start, days):
    return lambda pick, _: (date.fromisoformat(start) + timedelta(pick.randrange(days))).isoformat()


def daily(start):
    return lambda _, row: (date.fromisoformat(start) + timedelta(row)).isoformat()


def gaps(make):
    return lambda pick, row: None if pick.random() < 0.2 else make(pick, row)


def german(value):
    if isinstance(value, float):
        return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))
    return re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3.\2.\1", str(value))


# For each file: its columns, each with how it is made and, if not plainly, how it is written.
TABLES = {
    "orders.csv": {
        "Order ID": serial("ORD-{}", 1001),
        "Order Date": day("2023-01-01", 730),
        "Customer": one_of("Acme Ltd,Birch & Co,Corvus GmbH,Delta Foods,Evergreen Inc"),
        "Region": one_of("North,South,East,West"),
        "Product": one_of("Laptop,Monitor,Keyboard,Office Chair,Desk Lamp"),
        "Qty": whole(1, 20),
        "Unit Price": (real(10, 900), "${:,.2f}".format),
        "Total": (real(20, 9000), "${:,.2f}".format),
        "Status": one_of("Shipped,Pending,Cancelled,Returned"),
        "Sales Rep": one_of("Maria,Tom,Yusuf,Priya"),
    },
    "staff.xlsx": {
        "emp_id": serial("E{:03}"),
        "full_name": each_of(PEOPLE),
        "dept": one_of("Engineering,Sales,HR,Finance,IT"),
        "job_title": one_of("Analyst,Engineer,Manager,Senior Engineer,Intern"),
        "office": one_of("Berlin,Lisbon,New York"),
        "annual_salary": whole(30000, 140000),
        "bonus": gaps(whole(500, 9000)),
        "hire_date": day("2012-01-01", 4400),
        "age": whole(21, 64),
        "remote": one_of("No,Yes"),
        "gender": one_of("F,M"),
    },
    "household_expenses.csv": {
        "Date": (day("2024-01-01", 366), german),
        "Category": one_of("Groceries,Rent,Transport,Eating out,Utilities"),
        "Payee": one_of("Aldi,Shell,Stadtwerke,Luigi's,Rewe"),
        "Amount (EUR)": (real(3, 1400), german),
        "Payment method": one_of("Credit card,Cash,Bank transfer"),
    },
    "weather.csv": {
        "date": daily("2024-06-01"),
        "temp_max_c": real(18, 36),
        "temp_min_c": real(5, 17),
        "precip_mm": lambda pick, _: max(0, round(pick.uniform(-15, 20), 1)),
        "wind_kmh": real(2, 60),
        "conditions": one_of("Sunny,Cloudy,Stormy,Foggy"),
    },
    "library_books.csv": {
        "Title": each_of(WORDS),
        "Author": one_of("Nora Quill,Ivan Petrov,Mei Chen,Sam Adeyemi"),
        "Genre": one_of("Mystery,Science Fiction,Romance,History"),
        "Year Published": whole(1950, 2023),
        "Pages": whole(90, 1200),
        "Rating": real(1, 5),
        "Times Borrowed": whole(0, 400),
        "Available": one_of("yes,no"),
    },
    "helpdesk.csv": {
        "Ticket": serial("{}", 5001),
        "Opened": day("2024-01-01", 180),
        "Priority": one_of("Low,Medium,High,Critical"),
        "Channel": one_of("Email,Phone,Chat"),
        "Assigned To": one_of("Noor,Piet,Quinn,Rosa"),
        "State": one_of("Closed,Open,In Progress"),
        "Resolution Time (h)": gaps(real(0.5, 96)),
        "CSAT": gaps(whole(1, 5)),
    },
    "warehouse.csv": {
        "SKU": serial("SK-{}", 100),
        "Item": serial("Widget {}", 100),
        "Supplier": one_of("Norda,Pacifica,Quartz Tools"),
        "Aisle": one_of("A,B,C"),
        "On Hand": lambda pick, _: max(0, pick.randint(-60, 500)),
        "Reorder Level": whole(20, 120),
        "Unit Cost": (real(1, 80), "£{:.2f}".format),
        "Weight": (real(0.1, 30), "{} kg".format),
    },
    "flights.csv": {
        "flight_no": serial("XY{}", 200),
        "airline": one_of("SkyJet,Aerolux,Nimbus Air"),
        "origin": one_of("Oslo,Madrid,Rome"),
        "destination": one_of("Rome,Oslo,Vienna,Dublin"),
        "delay_min": whole(0, 240),
        "passengers": whole(40, 300),
        "distance_km": whole(400, 3000),
        "cancelled": one_of("false,true"),
    },
    "listings.csv": {
        "Address": serial("{} Elm Street", 101),
        "Neighbourhood": one_of("Riverside,Old Town,Hillcrest"),
        "Type": one_of("Apartment,House,Studio"),
        "Beds": whole(1, 5),
        "SqFt": whole(300, 3200),
        "Asking Price": (whole(90000, 990000), "{:,}".format),
        "Year Built": whole(1900, 2022),
        "Garage": one_of("N,Y"),
    },
    "vet_visits.csv": {
        "Visit": serial("V{}"),
        "Species": one_of("Dog,Cat,Rabbit,Parrot"),
        "Vet": one_of("Dr. Amin,Dr. Brandt,Dr. Costa"),
        "Reason": one_of("Vaccination,Dental,Surgery,Check-up"),
        "Duration (min)": whole(10, 150),
        "Fee": real(20, 800),
        "Insured": one_of("Yes,No"),
    },
    "harvest.csv": {
        "Field": one_of("Top Acre,Mill Plot,Long Strip,Brookside"),
        "Crop": one_of("Wheat,Barley,Potatoes,Maize"),
        "Season": whole(2019, 2023),
        "Area (ha)": real(1, 40),
        "Yield (t)": real(5, 300),
        "Organic": one_of("no,yes"),
    },
    "budget.csv": {
        "Cost centre": each_of([f"{word} unit" for word in ("Legal", "Catering", "Fleet", "Security", "Archive")]),
        "Q1": whole(1000, 9000),
        "Q2": whole(1000, 9000),
        "Q3": whole(1000, 9000),
        "Q4": whole(1000, 9000),
    },
    "gym_members.csv": {
        "MemberNo": serial("M-{}", 300),
        "First Name": one_of(FIRST),
        "Surname": one_of(LAST),
        "Plan": one_of("Basic,Premium,Student,Family"),
        "MonthlyFee": one_of([19.9, 29.9, 49.0, 75.5]),
        "JoinDate": day("2020-01-01", 1500),
        "VisitsLastMonth": whole(0, 25),
        "HomeClub": one_of("Harbourside,Midtown,Uptown"),
        "Active": one_of("Y,N"),
    },
    "donations.xlsx": {
        "Receipt": serial("R{}", 7000),
        "Received on": day("2023-01-01", 700),
        "Donor": one_of(PEOPLE[20:28]),
        "Donor type": one_of("Individual,Corporate,Trust"),
        "Appeal": one_of("Winter Shelter,School Meals,Clean Water"),
        "Gift (GBP)": real(5, 5000),
        "Gift Aid": one_of("Yes,No"),
        "Paid via": one_of("Cheque,Online,Standing order"),
    },
    "machine_log.csv": {
        "Datum": (day("2024-01-01", 120), german),
        "Line": one_of("L1,L2,L3"),
        "Shift": one_of("Early,Late,Night"),
        "Operator": one_of("Kowalski,Huber,Yilmaz,Novak"),
        "Units produced": whole(200, 2500),
        "Scrap": whole(0, 90),
        "Downtime min": gaps(whole(0, 180)),
        "Energy kWh": (real(80, 1900), german),
    },
    "exam_results.csv": {
        "student_id": serial("S{}", 100),
        "class": one_of("7A,7B,8A"),
        "maths": gaps(whole(20, 100)),
        "english": whole(20, 100),
        "science": whole(20, 100),
        "attendance_pct": (whole(60, 100), "{}%".format),
        "days_absent": whole(0, 30),
        "tutor": one_of("Mr Hale,Ms Ito,Mrs Dunn"),
    },
    "parcels.csv": {
        "tracking_no": serial("TRK{}", 88100),
        "carrier": one_of("DHL,UPS,PostNL"),
        "dest_country": one_of("Germany,France,Spain,Italy"),
        "service": one_of("Standard,Express,Economy"),
        "weight_kg": real(0.2, 30),
        "freight_cost": real(4, 120),
        "transit_days": gaps(whole(1, 12)),
        "ship_date": day("2024-02-01", 200),
        "status": one_of("delivered,in transit,lost,damaged"),
    },
    "hotel_bookings.csv": {
        "Ref": serial("B{}", 4400),
        "Guest": each_of(PEOPLE[::-1]),
        "Room type": one_of("Double,Single,Suite,Twin"),
        "Check-in": day("2025-01-01", 300),
        "Nights": whole(1, 14),
        "Adults": whole(1, 4),
        "Rate per night": real(60, 420),
        "Booked through": one_of("Booking.com,Direct,Expedia,Travel agent"),
        "Breakfast": one_of("yes,no"),
    },
    "invoices.csv": {
        "Invoice #": serial("INV-{}", 2001),
        "Client": one_of("Halden AS,Mirko Studio,Ostrava Steel,Pinecone LLC"),
        "Issued": day("2024-01-01", 300),
        "Due": day("2024-11-01", 90),
        "Hours billed": real(1, 120, 1),
        "Net": real(100, 9000),
        "VAT": real(20, 1800),
        "Payment status": one_of("Paid,Unpaid,Overdue,Partially paid"),
    },
    "running_log.csv": {
        "Day": daily("2025-03-01"),
        "Route": one_of("River loop,Park,Hill repeats,Track"),
        "Km": real(3, 25),
        "Time (min)": whole(18, 160),
        "Avg HR": whole(120, 178),
        "Shoes": one_of("Pegasus,Clifton"),
        "Elev gain (m)": whole(0, 600),
    },
    "cafe_till.csv": {
        "txn_id": serial("T{}", 900),
        "day": day("2025-02-01", 59),
        "barista": one_of("Jo,Malik,Sunny,Wren"),
        "drink": one_of("Flat White,Espresso,Chai Latte,Hot Chocolate"),
        "size": one_of("Small,Regular,Large"),
        "cups": whole(1, 6),
        "paid_eur": real(2, 30),
        "tip_eur": gaps(real(0.1, 4)),
        "takeaway": one_of("TRUE,FALSE"),
    },
    "job_applicants.xlsx": {
        "Candidate": each_of(PEOPLE),
        "Position": one_of("Data Analyst,Designer,Backend Developer"),
        "Source": one_of("LinkedIn,Referral,Careers page"),
        "Yrs Exp": whole(0, 25),
        "Expected Salary": whole(35000, 120000),
        "Interview Score": gaps(real(1, 10, 1)),
        "Stage": one_of("Rejected,Screening,Interview,Offer,Hired"),
        "Applied": day("2024-09-01", 120),
        "Needs visa": one_of("No,Yes"),
    },
    "tree_survey.csv": {
        "Tag": serial("TR-{}", 10),
        "Species": one_of("Oak,Silver Birch,Ash,Lime"),
        "Park": one_of("Victoria Park,Kings Green,Abbey Fields"),
        "Height [m]": (real(2, 35), german),
        "Trunk diam. [cm]": whole(8, 160),
        "Condition": one_of("Good,Fair,Poor,Dead"),
        "Planted": whole(1951, 2020),
        "Protected": one_of("no,yes"),
    },
    "rental_units.csv": {
        "Unit": serial("Apt {}", 101),
        "Building": one_of("Maple Court,Dockside,The Elms"),
        "Tenant": gaps(each_of(PEOPLE[::-1])),
        "Bedrooms": whole(1, 4),
        "Monthly Rent": (whole(600, 2900), "${:,}".format),
        "Deposit": whole(500, 4000),
        "Arrears": lambda pick, _: max(0, pick.randint(-3000, 2000)),
        "Lease End": day("2025-06-01", 500),
        "Pets": one_of("N,Y"),
    },
    "ad_campaigns.csv": {
        "campaign": each_of(WORDS),
        "platform": one_of("Google,Facebook,TikTok"),
        "impressions": whole(1000, 900000),
        "clicks": whole(10, 9000),
        "conversions": whole(0, 300),
        "spend_usd": real(50, 8000),
        "owner": one_of("Bea,Carl,Dina"),
    },
    "football_matches.csv": {
        "Date": daily("2024-08-10"),
        "Opponent": one_of("Rovers,Athletic,Wanderers,Albion"),
        "Venue": one_of("Home,Away"),
        "Goals For": whole(0, 5),
        "Goals Against": whole(0, 4),
        "Result": one_of("W,D,L"),
        "Attendance": whole(300, 9000),
        "Yellow Cards": whole(0, 6),
    },
    "car_repairs.csv": {
        "job_no": serial("J{}", 400),
        "date_in": day("2024-01-01", 500),
        "make": one_of("Ford,Toyota,Skoda,Renault"),
        "fault_cat": one_of("Brakes,Clutch,Exhaust,Electrical,Tyres"),
        "mech": one_of("Dara,Owen,Pia"),
        "labour_hrs": real(0.5, 9, 1),
        "parts_gbp": real(10, 700),
        "under_warranty": one_of("N,Y"),
    },
    "wine_cellar.csv": {
        "Wine": each_of(WORDS),
        "Grape": one_of("Merlot,Riesling,Syrah,Pinot Noir"),
        "Ctry": one_of("France,Chile,Italy,Austria"),
        "Vintage": whole(2005, 2022),
        "Btls": whole(0, 24),
        "Price/Btl (€)": real(7, 90),
        "ABV %": real(10, 15, 1),
        "Organic": one_of("no,yes"),
    },
    "conference_talks.xlsx": {
        "Talk": each_of(WORDS),
        "Speaker": one_of(PEOPLE[:9]),
        "Track": one_of("Security,Design,Data,Mobile"),
        "Room": one_of("Aula,Studio,Loft"),
        "Dur. (min)": one_of([20, 30, 45, 60]),
        "Attendees": whole(12, 400),
        "Feedback (1-5)": gaps(real(2, 5, 2)),
        "Recorded?": one_of("Yes,No"),
    },
    "solar_output.csv": {
        "Date": daily("2025-05-01"),
        "Gen. [kWh]": real(2, 40, 1),
        "Exported [kWh]": real(0, 20, 1),
        "Peak [kW]": real(1, 6),
        "Sky": one_of("Sun,Cloud,Haze,Storm"),
        "Panel temp [°C]": real(15, 60, 1),
    },
    "insurance_claims.csv": {
        "Claim Ref": serial("CL-{}", 9000),
        "Policyholder": each_of(PEOPLE),
        "Lodged": day("2023-01-01", 730),
        "Peril": one_of("Flood,Theft,Fire,Hail"),
        "Amt Claimed": (whole(300, 40000), "${:,}".format),
        "Amt Settled": (whole(100, 30000), "${:,}".format),
        "Adjuster": one_of("Quinn,Rhea,Sol"),
        "State": one_of("Closed,Open,Rejected"),
    },
    "taxi_rides.csv": {
        "ride_id": serial("R{}", 100),
        "pickup_dt": day("2025-01-01", 180),
        "drvr": one_of("Amir,Bea,Carl,Dina"),
        "pickup_zone": one_of("Airport,Docks,Centre,University"),
        "dist_km": real(1, 40, 1),
        "fare_eur": real(6, 90),
        "pax": whole(1, 6),
        "pmt_method": one_of("Card,Cash,App"),
    },
    "dental_appointments.csv": {
        "appt_date": day("2025-01-06", 200),
        "patient": each_of(PEOPLE),
        "dentist": one_of("Dr Rao,Dr Weiss,Dr Young"),
        "procedure": one_of("Filling,Cleaning,Extraction,Crown"),
        "chair_mins": whole(15, 90),
        "fee": (real(40, 900), "£{:,.2f}".format),
        "no_show": one_of("FALSE,TRUE"),
        "insurer": gaps(one_of("Bupa,Axa")),
    },
    "podcast_episodes.csv": {
        "Ep #": serial("{}"),
        "Title": each_of(WORDS),
        "Host": one_of("Mina,Joel,Tariq"),
        "Topic": one_of("History,Science,Politics,Food"),
        "Released": day("2023-01-01", 700),
        "Length (min)": whole(18, 95),
        "Downloads": whole(800, 60000),
        "Sponsored": one_of("No,Yes"),
    },
    "procurement.xlsx": {
        "PO No.": serial("PO-{}", 300),
        "Vendor": one_of("Norco,Brightline,Kestrel Supplies,Umber"),
        "Cost Ctr": one_of("Facilities,Lab,Canteen"),
        "Raised": day("2024-01-01", 360),
        "Net (£)": real(50, 12000),
        "Lead Time (days)": whole(2, 45),
        "Approver": one_of("Gail,Hamid,Ivo"),
        "Delivered": one_of("Y,N"),
    },
    "shelter_animals.csv": {
        "Name": each_of(WORDS),
        "Species": one_of("Dog,Cat,Rabbit"),
        "Sex": one_of("F,M"),
        "Age (yrs)": whole(1, 14),
        "Wt (kg)": real(1, 40, 1),
        "Intake Dt": day("2024-06-01", 300),
        "Vacc.": one_of("Y,N"),
        "Status": one_of("Available,Adopted,Fostered"),
    },
    "server_incidents.csv": {
        "inc_id": serial("INC{}", 70),
        "opened": day("2024-01-01", 366),
        "svc": one_of("Checkout,Search,Login,Billing"),
        "sev": one_of("Minor,Major,Critical"),
        "downtime_min": whole(1, 300),
        "users_affected": whole(10, 9000),
        "root_cause": one_of("Bad deploy,Hardware,Config,Network"),
        "on_call": one_of("Kai,Lena,Milo"),
    },
    "bakery_wholesale.csv": {
        "order_dt": day("2025-02-01", 120),
        "stockist": one_of("Corner Deli,Hill Cafe,Quay Hotel,Mill Shop"),
        "product": one_of("Sourdough,Baguette,Rye,Brioche"),
        "loaves": whole(5, 120),
        "line_total": (real(15, 400), "£{:,.2f}".format),
        "returned_qty": whole(0, 6),
        "van": one_of("Blue,White"),
    },
    "scholarships.xlsx": {
        "Applicant": each_of(PEOPLE),
        "Faculty": one_of("Law,Medicine,Engineering,Music"),
        "GPA": real(2, 4),
        "Household Inc.": whole(9000, 90000),
        "Intl. Student": one_of("No,Yes"),
        "Decision": one_of("Offered,Waitlisted,Declined"),
        "Stipend ($)": whole(500, 9000),
    },
    "bike_hire.csv": {
        "hire_id": serial("H{}", 10),
        "start_stn": one_of("Museum,Pier,Campus,Market Square"),
        "end_stn": one_of("Pier,Zoo,Museum,Campus"),
        "hire_date": day("2024-04-01", 200),
        "mins": whole(4, 180),
        "bike_type": one_of("Classic,Electric,Cargo"),
        "user_type": one_of("Member,Casual"),
        "charge": real(1, 30),
    },
    "hygiene_inspections.csv": {
        "Premises": each_of(WORDS),
        "Borough": one_of("Eastwick,Norbury,Southam"),
        "Cuisine": one_of("Thai,Pizza,Burgers,Indian"),
        "Insp. Date": day("2024-01-01", 500),
        "Hygiene Score": whole(30, 100),
        "No. of Violations": whole(0, 9),
        "Inspector": one_of("Uma,Viktor,Wen"),
        "Re-inspection Req'd": one_of("No,Yes"),
    },
    "phone_bills.csv": {
        "line_holder": one_of(PEOPLE[:8]),
        "dept": one_of("Sales,Support,Legal"),
        "bill_month": day("2024-01-01", 366),
        "data_gb": real(0, 60, 1),
        "call_mins": whole(0, 900),
        "roaming": one_of("N,Y"),
        "charges_gbp": real(8, 140),
    },
    "museum_objects.xlsx": {
        "Acc. No.": serial("M{}", 500),
        "Object": each_of(WORDS),
        "Material": one_of("Bronze,Ceramic,Textile,Glass"),
        "Origin": one_of("Egypt,China,Peru,Greece"),
        "Yr Acquired": whole(1955, 2023),
        "Ht (cm)": whole(3, 190),
        "Valuation": (whole(200, 90000), "£{:,}".format),
        "On Display": one_of("No,Yes"),
    },
    "dairy_herd.csv": {
        "tag": serial("UK{}", 2200),
        "breed": one_of("Holstein,Jersey,Ayrshire"),
        "paddock": one_of("Top Field,Brook,Long Acre"),
        "age_yrs": whole(2, 12),
        "milk_l_day": gaps(real(10, 42, 1)),
        "fat_pct": real(3, 6, 1),
        "calves": whole(0, 8),
        "in_calf": one_of("TRUE,FALSE"),
    },
    "volunteer_shifts.csv": {
        "Date": day("2025-01-01", 150),
        "Volunteer": one_of(PEOPLE[20:29]),
        "Site": one_of("Food Bank,Night Shelter,Allotment"),
        "Task": one_of("Cooking,Driving,Sorting,Admin"),
        "Hrs": real(1, 8, 1),
        "Exp. Claimed (£)": real(0, 30),
        "Turned Up": one_of("yes,no"),
    },
}
_WITH_TOTAL = ("warehouse.csv", "budget.csv", "harvest.csv")


def write_tables(folder: Path) -> sqlite3.Connection:
    """In the database a table is named by its file's first three letters, and its columns are a, b, c..."""
    database = sqlite3.connect(":memory:")
    for name, columns in TABLES.items():
        pick = random.Random(name)
        makers, writers = zip(
            *(each if isinstance(each, tuple) else (each, None) for each in columns.values()), strict=True
        )
        rows = [[make(pick, row) for make in makers] for row in range(5 if name == "budget.csv" else ROWS)]
        database.execute(f"CREATE TABLE {name[:3]} ({', '.join('abcdefghijkl'[: len(columns)])})")
        database.executemany(f"INSERT INTO {name[:3]} VALUES ({', '.join('?' * len(columns))})", rows)
        written = [
            [w(cell) if w and cell is not None else cell for w, cell in zip(writers, row, strict=True)] for row in rows
        ]
        if name in _WITH_TOTAL:
            sums = [sum(row[at] for row in rows) if at == 4 else None for at in range(1, len(columns))]
            written.append(["TOTAL", *sums])
        _write(folder / name, [list(columns), *written], ";" if german in writers else ",")
    return database


def _write(path, rows, separator):
    if path.suffix == ".xlsx":
        from openpyxl import Workbook

        book = Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows(rows)


def read_questions():
    """Each wording with its SQL and its files. `>>` parts the turns of a chat. No SQL means that there is no answer."""
    cases, names, files = [], list(TABLES), None
    for line in Path(__file__).with_name("development_tables.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            first, last = map(names.index, line.strip("[]").split())
            files = names[first : last + 1]
        elif line and not line.startswith("#"):
            wordings, _, query = line.partition(" =>")
            cases += [(wording.split(" >> "), query.strip(), files) for wording in wordings.split(" | ")]
    return cases


def expected(database, query):
    """`top X by Y from Z` is short for the first X when Z is grouped by X and ordered by Y, highest first."""
    if found := re.fullmatch(r"top(\d*) (\S+) by (\S+) from (.*)", query):
        query = f"{found[2]} from {found[4]} group by 1 order by {found[3]} desc limit {found[1] or 1}"
    return [cell for row in database.execute(f"select {query}") for cell in row]


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    database = write_tables(folder)
    with (folder / "questions.jsonl").open("w", encoding="utf-8") as file:
        for (*earlier, question), query, files in read_questions():
            values = expected(database, query) if query else []
            case = {
                "question": question,
                "answers": [each if isinstance(each, str) else f"{each or 0:.3f}" for each in values],
                "history": [{"role": "user", "content": turn} for turn in earlier],
                "documents": files,
            }
            print(json.dumps(case), file=file)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
